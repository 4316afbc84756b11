"""Many creates at once, by turns with as many `docker run`."""

from concurrent.futures import ThreadPoolExecutor

from tests.bench.measuring import LOCKED_DOWN, quietly, record
from tests.bench.starts import docker_run, milliseconds, open_product, tent_image

AT_ONCE, ROUNDS = 20, 3


def main():
    image = tent_image()
    with open_product() as product, ThreadPoolExecutor(AT_ONCE) as threads:

        def pages():
            return product.first_page(template="react")

        def server():
            product.count(id := product.create("server"))
            return id

        def bare_node():
            """What no room can do without: a container, and a Node that has loaded `Response`."""
            quietly("docker", "run", *LOCKED_DOWN, image, "node", "--eval", "new Response()")

        def all_at_once(one):
            product.settle()
            took, ids = milliseconds(lambda: list(threads.map(lambda _: one(), range(AT_ONCE))))
            list(threads.map(product.rm, filter(None, ids)))
            return took

        for template in ("react", "server"):  # Each is built once.
            product.rm(product.create(template))
        turns = (lambda: docker_run(image), pages, bare_node, server)
        rounds = [list(map(all_at_once, turns)) for _ in range(ROUNDS)]
    of_true, of_pages, of_node, of_servers = zip(*rounds, strict=True)
    what, peer = f"{AT_ONCE} creates at once", f"{AT_ONCE} `docker run` at once"
    record(f"{what}, until all answer", of_pages, peer, of_true, "ms", must=1, aim=0.3)
    record(f"{what}, until all rooms answer", of_servers, peer, of_true, "ms", must=1, aim=0.3)
    record("The same, beside a bare Node", of_servers, f"{peer}, of Node", of_node, "ms")
