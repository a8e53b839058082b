"""What a call that is confined to a component can read and write."""

from support.project import DONE, by_call

MONEY, CART, SHOP = "libs/money", "libs/cart", "apps/shop"
LOOK = """{
ln -s ../../apps/shop/shop.py libs/cart/peek; cat libs/cart/peek libs/cart/old-link; rm libs/cart/peek
find . -path ./.git -prune -o -type f -print -exec cat {} +
git log --all -p; git show HEAD:apps/shop/shop.py; git cat-file --batch-all-objects --batch; git ls-files; git status
echo "$brief"
} > /tmp/seen 2>&1
tr -cd "[:print:]\\n" < /tmp/seen > libs/cart/seen.txt
"""


def confined(mono, script, step="", **options):
    flow = f"steps:\n  build: {{agent: builder, component: {CART}{step}}}\n"
    mono.p.commit({".andon/flows/one.yaml": flow})
    mono.configure(builder=script + DONE, **options)


def test_what_is_hidden_is_in_no_file_no_git_object_and_no_brief(mono):
    p = mono.p
    (p.path / CART / "old-link").symlink_to("../../apps/shop/shop.py")
    p.git("add", "-A")
    p.commit({"tags": f"{mono.SECRET}\n", ".gitignore": "dist/\n", f"{MONEY}/money.in": "built-for-users\n"})
    flow = f"""steps:
      first: {{agent: fixer}}
      build:
        agent: builder
        component: {CART}
        accept: [{{run: test -e {CART}/seen.txt}}]
        on: {{red: {{goto: build, times: 1}}}}
    """
    p.commit({".andon/flows/one.yaml": flow})
    builds = {
        MONEY: {
            "build": "mkdir dist && cp money.in dist/api.txt && cp NOTES.md dist/notes",
            "publishes": ["dist/api.*"],
        },
        CART: {"build": "cp ../../apps/shop/shop.py stolen.txt"},
        SHOP: {"build": "touch ../../consumer-$((6 * 7))"},
    }
    earlier_work = f"cat tags >> {SHOP}/shop.py; echo '# in sight' >> {CART}/cart.py\n"
    mono.configure(components=builds, fixer=earlier_work + DONE, builder=by_call("", LOOK) + DONE)
    p.run("T1", "--flow", "one")
    seen = p.read(f"{CART}/seen.txt", "andon/T1")
    assert mono.SECRET not in seen and "test_cents" not in seen and "consumer-42" not in seen
    assert all(text in seen for text in ("built-for-users", "name = 'the-shop'", "+# in sight", "Its build fails now"))
    assert f"{MONEY} publishes: README.md, dist/api.txt. Its interface is documented in README.md." in seen
    assert set(p.show()["files"]) == {f"{SHOP}/shop.py", f"{CART}/cart.py", f"{CART}/seen.txt"}


def test_a_write_outside_the_component_or_a_link_into_a_hidden_one_is_undone(mono):
    p = mono.p
    outside = [f"{SHOP}/shop.py", f"{MONEY}/money.py", "README.md"]
    links = {
        "a": "../../apps/shop/shop.py",
        "b": "../..",
        "c": f"{p.path}/{SHOP}",
        "d": "tests/../../../apps",
        "e": "../../apps",
    }
    script = "".join(f"echo mine > {path}\n" for path in outside) + f"rm {SHOP}/pyproject.toml\n"
    script += "".join(f"ln -s {target} {CART}/{name}\n" for name, target in (links | {"own": "cart.py"}).items())
    confined(mono, script)
    p.run("T1", "--flow", "one", exit=1)
    run = p.show()
    assert (run["stop"], run["files"]) == ("perimeter", [f"{CART}/own"])
    assert all(path in run["detail"] for path in (*outside, *(f"{CART}/{name}" for name in links)))


def test_only_the_tester_writes_tests_and_shared_fixtures(mono):
    shared, own = "echo 1 > tests/prices.json\n", f"echo 'def test_x(): pass' > {MONEY}/tests/test_x.py\n"
    mono.configure(tester=mono.TEST + shared + DONE, builder=mono.CODE + own + DONE)
    mono.run(MONEY, exit=1)
    run = mono.p.show()
    assert run["stop"] == "perimeter" and "test_x.py" in run["detail"] and "tests/prices.json" in run["files"]


def test_a_providers_failed_build_stops_the_launch(mono):
    confined(mono, "", components={MONEY: {"build": "echo no compiler; false"}})
    mono.p.run("T1", "--flow", "one", exit=1)
    assert (run := mono.p.show())["stop"] == "launch" and f"The build of {MONEY}" in run["detail"]


def test_a_crash_keeps_the_work_and_deletes_nothing_that_was_hidden(mono):
    p = mono.p
    confined(mono, mono.CODE)
    p.run("T1", "--flow", "one", env={"ANDON_DIE_AT": "call.replied"}, exit=-9)
    p.andon("resume", "T1", exit=3)
    assert p.show()["files"] == [f"{CART}/cart.py"]
