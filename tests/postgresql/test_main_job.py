"""An agent deletes a customer, a person sees the rows, exactly those go, and undo restores them."""

import html
import re

DELETE = "DELETE FROM customers WHERE id = $1"


def test_a_cascade_is_shown_then_committed_verified_and_undone(desk, shop, gateway):
    before = shop.contents()

    held = desk.ask(DELETE, 1)

    seen = desk.review(held.id)
    assert seen.summary == "Deletes 1 row in customers and 437 in orders"
    assert held.envelope["effect"]["summary"] == seen.summary
    assert (seen.klass, seen.reversibility, seen.verifiable) == ("destructive", "reversible", True)
    assert seen.resources == ["public.customers", "public.orders"]
    assert (shop.contents(), shop.sessions()) == (before, 0)

    done = desk.approve(held.id)

    assert done["status"] == "verified"
    assert done["observed"] == {
        "public.customers": {"deleted": 1},
        "public.orders": {"deleted": 437},
    }
    assert shop.sql("SELECT id FROM customers ORDER BY id") == [(2,), (3,)]
    assert shop.sql("SELECT DISTINCT customer_id FROM orders") == [(2,)]
    [event] = gateway.events(kind="rehearsal")
    assert (event["outcome"], event["count"]) == ("ok", 438)

    inverse = desk.undo(held.id)

    assert desk.review(inverse).summary == "Inserts 1 row in customers and 437 in orders"
    assert shop.contents() == before


def test_the_page_has_the_first_50_rows_and_links_lead_to_the_rest(desk, gateway):
    page, client = desk.page(desk.held(DELETE, 1)), gateway.client("approver")
    assert "acme@example.com" in page
    assert "rehearsal" in page

    totals = re.findall(r"<td>(\d+)\.00</td>", page)
    assert len(totals) == 50
    while more := re.search(r'href="([^"]+)">(Show the other|Next rows)', page):
        page = client.get(html.unescape(more[1])).text
        totals += re.findall(r"<td>(\d+)\.00</td>", page)

    assert totals == [str(n) for n in range(1, 438)]


def test_an_update_shows_the_key_and_only_the_columns_that_change(desk):
    held = desk.held("UPDATE customers SET name = upper(name), email = email WHERE id < 3")

    assert desk.review(held).klass == "write"
    assert [
        (r["key"], r["before"], r["after"]) for r in desk.tables(held)["public.customers"]["rows"]
    ] == [
        ({"id": "1"}, {"name": "Acme"}, {"name": "ACME"}),
        ({"id": "2"}, {"name": "Brill"}, {"name": "BRILL"}),
    ]


def test_returning_reaches_the_agent_with_the_real_key(desk, shop):
    done = desk.approve(desk.held("INSERT INTO notes (body) VALUES ($1) RETURNING id -- new", "hi"))

    [statement] = done["result"]["structuredContent"]["statements"]
    assert statement["rows"] == [[shop.value("SELECT id FROM notes WHERE body = 'hi'")]]
    assert (statement["status"], done["status"]) == ("INSERT 0 1", "verified")
