"""The circuit flow, and each stop or restart that belongs to components."""

from support.project import APPROVE, DONE, PYTEST, by_call, report

MONEY, CART, SHOP = "libs/money", "libs/cart", "apps/shop"
BREAKS_ITS_USERS = """cat >> libs/money/money.py <<END
_cents = cents
cents = lambda text: _cents(text) if text == "1.5" else 0
END
"""
FOLLOWS = 'sed -i "s/money.cents/money._cents/" libs/cart/cart.py\n'


def refusal(*findings):
    return report(verdict="refuse", findings=[{"severity": "major", "text": "wrong", **each} for each in findings])


def test_a_component_that_is_not_there_is_refused_with_the_path_meant(mono):
    mono.configure()
    assert "Did you mean 'libs/cart'?" in mono.run("cart", exit=2).stderr
    assert "Did you mean 'apps/shop'?" in mono.run("the-shop", exit=2).stderr
    assert mono.p.runs() == {}


def test_missing_components_and_unsettled_questioning_go_to_a_human(mono):
    p = mono.p
    doubt, idea = report(questions=["Why?", "And odd cents?"]), {"title": "Drop floats", "components": [MONEY]}
    mono.configure(questioner=doubt, lead=report(answers=["Asked.", "Down."], amended="Round down.", proposals=[idea]))
    body = "Use it in `print_receipt` and in libs/cart/cart.py. The money is core."
    p.plan("T1", T1={"components": ["./libs/money/"], "body": body})
    p.andon("run", "T1", exit=3)
    run = p.show()
    assert (run["stop"], run["calls"]) == ("missing-components", [])
    assert f"{SHOP}: it holds print_receipt" in run["detail"] and CART in run["detail"]

    p.andon("answer", "T1", f"add {CART}; excuse the-shop", exit=3)
    assert SHOP in (detail := p.show()["detail"]) and CART not in detail

    p.andon("answer", "T1", "excuse the-shop: it is next week's", exit=3)
    assert p.states() == {"T1": "questioning"}
    assert p.roles() == ["explorer", *["questioner", "lead"] * 4]

    p.andon("answer", "T1", "Round down, and go on.", exit=3)
    shown = p.andon("show", "T1").stdout
    assert mono.writers() == [("tester", MONEY), ("builder", MONEY), ("tester", CART), ("builder", CART)]
    assert '"plan": "Round down."' in p.brief("turns[1]/build-1")
    assert "And odd cents?" in shown and shown.count("Drop floats") == 1


def test_disagreement_goes_to_a_human_at_once_and_a_note_then_brings_no_code_before_tests(mono):
    mono.configure(lead=report(answers=["No.", "No."], disagrees=True))
    mono.run(MONEY)
    assert (mono.p.states(), mono.p.roles()) == ({"T1": "questioning"}, ["explorer", "questioner", "lead"])
    mono.p.andon("revise", "T1", "--note", "Go on", exit=3)
    assert ("fixer", None) not in mono.writers()


def test_another_components_red_goes_to_its_builder_and_an_unlisted_ones_stops_the_run(mono):
    p = mono.p
    mono.configure(PYTEST, builder=mono.CODE + by_call(BREAKS_ITS_USERS, "") + DONE, fixer=FOLLOWS + DONE)
    mono.run(MONEY, exit=1)
    run = p.show()
    assert run["stop"] == "checks" and "No listed component owns this red" in run["detail"]
    assert "test_cart.py::Case::test_total" in run["detail"]
    assert mono.writers() == [("tester", MONEY), ("builder", MONEY)]

    # Added, it starts with a red test, whichever role the note names.
    p.andon("revise", "T1", "--note", "builder libs/kart: follow", exit=2)
    p.andon("revise", "T1", "--note", f"builder {CART}: follow the change", exit=1)
    assert mono.writers()[2:] == [("tester", CART), *[("fixer", CART)] * 3]
    assert "test_total" in (brief := p.brief("restart/fix-1")) and mono.SECRET not in brief
    assert p.show()["stop"] == "checks"


def test_a_referred_test_goes_back_to_the_tester_of_its_own_or_an_earlier_component(mono):
    p = mono.p
    own, earlier = report(wrong_test="It wants 2."), report(wrong_test="test_money_half is too weak.")
    mends = (
        'echo "        assert True # mended" >> "$ANDON_COMPONENT"/tests/test_$(basename $ANDON_COMPONENT)_half.py\n'
    )
    mono.configure(
        tester=by_call(mono.TEST, mono.TEST, mends) + DONE,
        builder=by_call(mono.CODE + DONE, own, earlier, mono.CODE + DONE),
    )
    mono.run(CART, MONEY)
    assert mono.writers()[3:] == [
        *(("builder", CART), ("tester", CART)),
        *(("builder", CART), ("tester", MONEY)),
        ("builder", CART),
    ]
    assert "too weak" in p.brief("turns[1]/fix/retest/tests-2")
    assert p.states() == {"T1": "waiting"}


def test_findings_restart_where_they_say_and_references_are_regenerated(mono):
    p = mono.p
    findings = refusal({"role": "builder", "file": f"{CART}/cart.py"}, {"role": "tester", "component": MONEY})
    stronger = 'echo "        assert money.half(0) == 0" >> libs/money/tests/test_money_half.py\n'
    mono.configure(
        config={"references": "grep -c def libs/cart/cart.py > API.txt"},
        tester=by_call(mono.TEST, mono.TEST, stronger) + DONE,
        fixer='echo "def more(): pass" >> libs/cart/cart.py\n' + DONE,
        reviewer=by_call(findings, APPROVE),
    )
    mono.run(MONEY, CART)
    assert mono.writers()[4:] == [("tester", MONEY), ("fixer", CART)]
    p.sign("T1")
    assert p.read("API.txt") == "3"


def test_a_finding_with_no_target_or_against_the_ticket_stops_the_run_before_any_fix(mono):
    p = mono.p
    aimless = refusal({"role": "builder", "component": MONEY}, {"role": "builder", "component": SHOP})
    mono.configure(reviewer=by_call(aimless, refusal({"role": "ticket"})), fixer="echo >> README.md\n" + DONE)
    mono.run(MONEY, exit=1)
    assert (run := p.show())["stop"] == "review" and "names no role and listed component" in run["detail"]
    assert len(mono.writers()) == 2
    p.andon("revise", "T1", "--note", "Say it in the README", exit=1)
    assert "disputes the ticket" in p.show()["detail"]
    p.andon("approve", "T1", "--overrule", "It is what we want")


def test_a_stop_names_its_component_and_a_human_restarts_at_an_earlier_one(mono):
    p = mono.p
    mono.configure(
        config={"references": "echo no generator; false"},
        builder=by_call(mono.CODE + DONE, report(status="blocked", summary="It lacks twice."), mono.CODE + DONE),
        fixer='echo "def twice(n): return 2 * n" >> libs/money/money.py\n' + DONE,
    )
    mono.run(MONEY, CART, exit=1)
    assert p.runs()["T1"]["component"] == CART and CART in p.andon("status").stdout
    p.andon("revise", "T1", "--note", f"builder {MONEY}: add twice", exit=1)
    assert mono.writers()[3:] == [("builder", CART), ("fixer", MONEY), ("builder", CART)]
    assert (run := p.show())["stop"] == "references" and "no generator" in run["detail"]


def test_an_exploration_changes_nothing_and_its_proposals_can_be_accepted(mono):
    p = mono.p
    proposals = [{"title": "Halve cents", "body": "half(4) is 2", "components": [MONEY]}, "Document it"]
    decision = {"question": "Round how?", "options": ["up", "down"], "advice": "down"}
    mono.configure(explorer="echo x > x\n" + report(state="Floats.", decisions=[decision], proposals=proposals))
    p.run("T1", "--flow", "explore", exit=0)
    shown = p.andon("show", "T1").stdout
    assert p.show()["files"] == [] and all(text in shown for text in ("Floats.", "up, down", "Document it"))
    p.andon("add", "3", "--from", "T1", exit=2)
    added = p.andon("add", "1", "--from", "T1").stdout.strip()
    assert MONEY in (planned := p.andon("plan", added).stdout) and "half(4) is 2" in planned


def test_with_the_projects_checks_alone_a_later_components_red_waits_for_its_turn(mono):
    p = mono.p
    mono.configure(
        PYTEST,
        components={folder: {"checks": {}} for folder in (MONEY, CART, SHOP)},
        builder=mono.CODE + by_call(BREAKS_ITS_USERS, "") + DONE,
        fixer=FOLLOWS + DONE,
    )
    mono.run(MONEY, CART)
    assert mono.writers()[1:] == [("builder", MONEY), ("tester", CART), ("builder", CART), ("fixer", CART)]
    assert "cart.total(" in (brief := p.brief("turns[1]/fix/fix-1")) and "print_receipt" not in brief


def test_a_declared_component_may_be_new_and_its_regulator_is_not_confined(mono):
    p = mono.p
    sees = report(note="It could see the shop.", restart="build")
    mono.configure(
        config={"params": {"regulator": True}},
        components={"libs/tax": {"checks": {"test": "python -m unittest discover -s tests"}}},
        tester="mkdir -p libs/tax/tests\n" + mono.TEST + report(new_modules=["tax"]),
        builder=by_call(report(status="blocked"), mono.CODE + DONE),
        regulator=f"test -e {SHOP}/shop.py && {sees}",
    )
    mono.run("libs/tax")
    assert p.states() == {"T1": "waiting"} and "regulator" in p.roles()


def test_the_demo_shows_it(p):
    said = p.andon("demo", "--flow", "circuit").stdout
    assert "fixer starts in cart" in said and "merged into main" in said
