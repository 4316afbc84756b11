"""SIGTERM."""

import socket
from concurrent.futures import ThreadPoolExecutor

from tests.support.orchestrator import PATIENCE, eventually
from tests.support.projects import SERVER, building_with


def is_refused(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) != 0


def test_work_under_way_finishes_and_nothing_idle_or_endless_of_ours_is_waited_for(start_tentbox):
    tentbox = start_tentbox(config='drain_timeout = "1h"\nboxes.warm = 0')
    app, site = tentbox.create(SERVER), tentbox.create({"index.html": ""})
    site.save(building_with("await new Promise((resolve) => setTimeout(resolve, 3000))"))
    with (
        ThreadPoolExecutor() as threads,
        socket.create_connection(("127.0.0.1", tentbox.port)),
        tentbox.follow("/events"),
        app.stream("/_t/builds"),
        app.stream("/ticks?n=20") as lines,
    ):
        building = threads.submit(site.build)
        eventually(lambda: site.info["state"] == "building")
        tentbox.process.terminate()
        eventually(lambda: is_refused(tentbox.port))
        assert len(list(lines)) == 20
        assert building.result()["ok"]
        assert tentbox.process.wait(PATIENCE) == 0


def test_an_endless_stream_is_cut_at_the_timeout(start_tentbox):
    tentbox = start_tentbox(config='drain_timeout = "1s"\nboxes.warm = 0')
    with tentbox.create(SERVER).stream("/ticks"):
        tentbox.process.terminate()
        assert tentbox.process.wait(PATIENCE) == 0


def test_a_second_signal_stops_at_once(start_tentbox):
    tentbox = start_tentbox(config='drain_timeout = "1h"\nboxes.warm = 0')
    with tentbox.create(SERVER).stream("/ticks"):
        tentbox.process.terminate()
        eventually(lambda: "Draining" in tentbox.output)
        tentbox.process.terminate()
        assert tentbox.process.wait(PATIENCE) == 0
