"""A server that uses its data while it starts, before it has taken over and after."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.publishing.notebook import bodies, call, publish, tent, visit
from tests.support.mock_hosts import MockService, http_answer
from tests.support.orchestrator import eventually

pytestmark = pytest.mark.slow

SERVICE = """import {{ service }} from 'tent'
export const shop = service('shop', {{ url: '{url}' }})
"""
SERVER = """import { envOf } from 'tent'
const { db, mail, services, transaction }: any = envOf(new Request('http://localhost/'))
const found = await db.notes.list()
if (found.some((row: any) => row.poison)) throw new Error('choked on a row')
await transaction(() => db.notes.add({ body: 'start' }))
while (await (await services.shop.fetch('/')).text() === 'wait') {
  await new Promise((done) => setTimeout(done, 100))
}
const letter = { to: 'ann@example.test', subject: 'Up', text: 'Up.' }
for (const going of [() => services.shop.fetch('/', { method: 'POST' }), () => mail.send(letter)]) {
  await going().catch((error: Error) => console.log(error.message))
}
export default { fetch: () => Response.json(found.map((row: any) => row.mood ?? row.body)) }
"""


@pytest.fixture
def shop():
    with MockService() as service:
        service.answers["/"] = http_answer()
        yield service


@pytest.fixture
def app(tentbox, shop):
    more = SERVICE.format(url=shop.url)
    app = tentbox.create({"server.ts": SERVER, "tent.ts": tent(more=more)})
    assert app.call("POST", "/allow/add", json={"hosts": [shop.address]})["ok"]
    app.having = lambda *columns: {"tent.ts": tent(more=more, columns=columns)}
    return app


def methods(shop):
    return [one.method for one in shop.heard]


def test_a_release_is_tried_on_a_copy_with_its_own_tables(app, shop):
    assert publish(app).get("version")
    assert (bodies(app), methods(shop)) == ([], ["GET"])
    assert app.log.count("on trial sends no mail") == 2
    assert visit(app).json() == []
    assert (bodies(app), methods(shop)) == (["start"], ["GET", "GET", "POST"])
    assert call(app, "add", body="a")["ok"]

    error = publish(app, app.having("poison"))
    assert (error["code"], "choked on a row" in error["message"]) == ("T0016", True)
    assert (visit(app).json(), bodies(app)) == ([], ["start", "a"])

    assert publish(app, app.having("mood")).get("version")
    assert visit(app).json() == ["mood", "mood"]
    assert publish(app, back=True).get("version")
    assert visit(app).json() == ["start", "a", "start"]


def test_so_is_a_new_version_of_the_preview(app, shop):
    assert app.get().json() == []
    app.save(app.having("poison"))
    assert "choked on a row" in str(app.build()["error"])
    app.save(app.having("mood"))
    assert app.build()["ok"]
    assert app.get().json() == ["mood"]
    assert (len(app.rows("notes")), methods(shop).count("POST")) == (2, 2)


def test_the_copy_lies_far_from_every_box_and_goes_with_the_room(app, shop):
    home, shop.answers["/"] = app.orchestrator.home, http_answer(body=b"wait")
    with ThreadPoolExecutor() as threads:
        published = threads.submit(publish, app)
        eventually(lambda: shop.heard)
        copies = list(home.glob("_scratch/trial-*.db"))
        beside_boxes = list(home.glob("_boxes/*/*.db"))
        shop.answers["/"] = http_answer()
    assert published.result().get("version")
    assert (len(copies), beside_boxes) == (1, [])
    eventually(lambda: not list(home.glob("_scratch/trial-*")))
