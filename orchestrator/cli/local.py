"""The commands that do their work in this process. Each imports it only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.loading import loading

app = typer.Typer()
images = typer.Typer(help="The images that boxes run.")
app.add_typer(images, name="images")

Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=65535, help="The door's port; 0 picks a free one."),
]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Instead of tentbox.toml in the home folder.")
]


@app.command()
def dev(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder.")],
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="By default, the folder's name.")
    ] = None,
    port: Port = None,
    config: ConfigFile = None,
) -> None:
    """Build, serve and share a folder in place, until Ctrl-C."""
    with loading():
        from orchestrator.cli.serving import run_dev

    run_dev(context.obj, config, port, folder, id)


@app.command()
def serve(context: typer.Context, config: ConfigFile = None, port: Port = None) -> None:
    """Run the orchestrator, until Ctrl-C."""
    with loading():
        from orchestrator.cli.serving import run_serve

    run_serve(context.obj, config, port)


@app.command()
def doctor(context: typer.Context, config: ConfigFile = None) -> None:
    """Check that this machine can run boxes, and say how to mend what cannot."""
    with loading():
        from orchestrator.cli.doctor import run_doctor

    run_doctor(context.obj, config)


@images.command("build")
def build_images(context: typer.Context) -> None:
    """Build the images that are missing or out of date."""
    with loading():
        from orchestrator.cli.images import run_images_build

    run_images_build(context.obj)


@app.command()
def init(
    context: typer.Context,
    domain: Annotated[
        str, typer.Option(metavar="D", help="Workspaces get addresses under it: shop.D.")
    ],
    dns: Annotated[
        str | None,
        typer.Option(metavar="PROVIDER", help="Have Caddy get the certificate by this DNS module."),
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Or use this wildcard certificate.")
    ] = None,
    certificate_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="The door's.")] = 8400,
    api_port: Annotated[int, typer.Option(metavar="N", min=1, max=65535, help="The API's.")] = 8401,
) -> None:
    """Write a server's configuration, systemd units and Caddyfile into the home folder."""
    if bool(certificate) != bool(certificate_key) or (dns and certificate):
        raise typer.BadParameter("Give --dns, or both --certificate and --certificate-key.")
    if port == api_port:
        raise typer.BadParameter("--port and --api-port must differ.")
    with loading():
        from orchestrator.cli.init import run_init
        from orchestrator.cli.init_files import Server

    run_init(context.obj, Server(domain, port, api_port, dns, certificate, certificate_key))


@app.command()
def backup(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Replaced if it exists. - is standard output.")
    ],
) -> None:
    """Write a consistent copy of the whole home, whether an orchestrator runs on it or not."""
    with loading():
        from orchestrator.cli.backup import run_backup

    run_backup(context.obj, file)


@app.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup. - is standard input.")],
) -> None:
    """Fill an empty home from a backup."""
    with loading():
        from orchestrator.cli.backup import run_restore

    run_restore(context.obj, file)
