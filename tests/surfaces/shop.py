"""A small web site."""

import html
import time

FRONT = """<title>Shop</title><h1>Bike shop</h1>
<a href="/search?q=all">All <b>bikes</b></a> <a href="/search?q=new" target="_blank">New window</a>
<form action="/search"><input type="search" name="q" aria-label="Search"><button>Go</button></form>
<form action="/order" method="post" onsubmit="return confirm('Sure?')">
  <label>Size <select name="size"><option value="s">Small<option value="l">Large</select></label>
  <label>PIN <input type="password" name="pin"></label>
  <button name="n" value="1">Buy</button><button name="n" value="2">Buy</button>
  <button disabled>Sold out</button>
</form>
<button onclick="this.nextSibling.textContent++">More</button><p id="count">0</p>
<table><caption>Prices</caption>
  <tr><th rowspan="2">Model<th colspan="2">Price<tr><th>New<th>Used
  <tr><td rowspan="2">Città<td>900<td>400<tr><td colspan="2">ask<tr hidden><td>no
</table>
<script>fetch("/slow").then(r => r.text()).then(t => document.body.append(t))</script>"""


def answer(seen):
    headers = {"Content-Type": "text/html; charset=utf-8"}
    if seen.path == "/slow":
        time.sleep(0.2)
        page = "Fetched late"
    elif seen.path == "/search":
        page = f"<h1>Results</h1><table><tr><th>Found<tr><td>{html.escape(seen.query['q'])}</table>"
    elif seen.path == "/order":
        page, headers["Set-Cookie"] = "<h1>Thanks</h1>", "buyer=yes"
    elif seen.path == "/":
        page = FRONT
    else:
        return 404, b"<p role=alert>Nothing here</p>", headers
    return 200, page.encode(), headers


def orders(server):
    return [seen.body.decode() for seen in server.seen if seen.path == "/order"]
