# A small web app that gains a page. With no browser it runs all the same, and the signer is told what was not seen.
request: List the packets on the shelf, and mark those over three years old as expired
id: shelf

settings:
  params: {screen: true}
  app: $PYTHON pantry.py

files:
  .gitignore: |
    __pycache__/

  pantry.py: |
    """A seed pantry: static pages, and a JSON API under /api."""

    import json
    from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

    PACKETS = [{"name": "Chard", "age": 5}, {"name": "Basil", "age": 1}, {"name": "Leek", "age": 3}]
    API = {"/api/count": lambda: len(PACKETS)}


    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path not in API:
                return super().do_GET()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(API[self.path]()).encode())


    if __name__ == "__main__":
        server = ThreadingHTTPServer(("127.0.0.1", 0), lambda *args: Handler(*args, directory="web"))
        print(f"Serving http://127.0.0.1:{server.server_port}")
        server.serve_forever()

  web/style.css: |
    body { margin: 0; font: 1rem/1.5 system-ui, sans-serif; color: #1f2a1f; background: #f6f4ec; }
    header { padding: 1rem; font-weight: bold; color: white; background: #2f5d3a; }
    main { max-width: 40rem; margin: auto; padding: 1rem; }
    ul { padding: 0; }
    li { display: flex; justify-content: space-between; margin-bottom: .5rem; padding: .75rem 1rem; background: white; }
    li b { color: #a3261c; }

  test_pantry.py: |
    import unittest

    import pantry


    class Api(unittest.TestCase):
        def test_counts_the_packets(self):
            self.assertEqual(pantry.API["/api/count"](), 3)

script:
  prechecker:
    report: {status: done, exists: false, summary: pantry.py has the packets. No page or call lists them.}

  specifier:
    files:
      docs/specs/shelf/sheet.yaml: |
        ticket: shelf
        rules:
          - id: R1
            statement: A packet over three years old is expired, and one of exactly three is not.
            source: ticket
            tests: [R1 expires after three years]
          - id: R2
            statement: Packets are listed by name.
            if_wrong: One sort key changes.
            tests: [R2 listed by name]
        screen:
          route: /shelf.html
          states:
            loaded: {shows: [packets], says: [Chard, expired]}
            empty: {says: [The shelf is empty.], hides: [packets], api: {/api/packets: "[]"}}
            error: {says: [The shelf could not be read.]}
      docs/specs/shelf/mockup.html: |
        <!doctype html>
        <link rel="stylesheet" href="../../../web/style.css">
        <header>Pantry</header>
        <main>
          <h1>Shelf</h1>
          <section id="state-loaded">
            <ul data-testid="packets"><li>Basil</li><li>Chard <b>expired</b></li></ul>
          </section>
          <section id="state-empty"><p>The shelf is empty.</p></section>
          <section id="state-error"><p>The shelf could not be read.</p></section>
        </main>
    report: {status: done, summary: "Two rules, one of them a guess, and a screen in three states."}

  sheet-reviewer:
    report: {status: done, verdict: approve, summary: R1 is the ticket's. The guess in R2 is cheap to undo.}

  mockup-reviewer:
    report: {status: done, verdict: approve, summary: Each state is drawn in the app's frame and style.}

  tester:
    files:
      test_shelf.py: |
        import unittest

        import pantry


        class Shelf(unittest.TestCase):
            def test_r1_expires_after_three_years(self):
                self.assertEqual([each["name"] for each in pantry.shelf() if each["expired"]], ["Chard"])

            def test_r2_listed_by_name(self):
                self.assertEqual([each["name"] for each in pantry.shelf()], ["Basil", "Chard", "Leek"])
    report: {status: done, summary: One test for each rule.}

  builder:
    files:
      web/shelf.html: |
        <!doctype html>
        <html lang="en">
        <meta name="viewport" content="width=device-width">
        <title>Shelf</title>
        <link rel="stylesheet" href="style.css">
        <header>Pantry</header>
        <main><h1>Shelf</h1><p role="status"></p><ul data-testid="packets" hidden></ul></main>
        <script type="module">
          const [note, list] = document.querySelectorAll("p, ul");
          try {
            const packets = await (await fetch("/api/packets")).json();
            for (const {name, expired} of packets) {
              const mark = Object.assign(document.createElement("b"), {textContent: expired ? "expired" : ""});
              list.appendChild(document.createElement("li")).append(name, mark);
            }
            list.hidden = !packets.length;
            note.textContent = packets.length ? "" : "The shelf is empty.";
          } catch {
            note.textContent = "The shelf could not be read.";
          }
        </script>
    edits:
      - file: pantry.py
        old: 'API = {"/api/count": lambda: len(PACKETS)}'
        new: |-


          def shelf():
              by_name = sorted(PACKETS, key=lambda packet: packet["name"])
              return [{"name": packet["name"], "expired": packet["age"] > 3} for packet in by_name]


          API = {"/api/count": lambda: len(PACKETS), "/api/packets": shelf}
    report: {status: done, summary: "/shelf.html lists the packets by name, and marks the expired ones."}

  reviewer:
    report: {status: done, verdict: approve, summary: Each rule has its test and its code.}

  ux-reviewer:
    report: {status: done, verdict: approve, summary: The app matches the mockup in each state and at both widths.}
