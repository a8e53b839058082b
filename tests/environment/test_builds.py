import os

import pytest

from andon.core.change import Span
from andon.environment.mirror import mirror

PACKAGE = "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n"
CARGO = "cargo test --lib"
slow = pytest.mark.slow


def lib(value):
    return {"src/lib.rs": f"pub const N: u8 = {value};\n#[test] fn n() {{ assert_eq!(N, 1); }}\n"}


def with_cargo(site, files=None):
    site.use("cargo")
    site.write({"Cargo.toml": PACKAGE, **lib(1), **(files or {})})
    site.sh("cargo generate-lockfile")
    site.commit()


def test_a_mirror_undoes_an_edit_that_kept_size_and_time(tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    (source / "folder").mkdir(parents=True)
    for name in ("kept", "forged", "folder/file"):
        (source / name).write_text("good")
    twins = mirror(source, copy, {})
    kept, forged = (copy / "kept").stat(), (copy / "forged").stat()
    while (copy / "forged").stat().st_ctime_ns == forged.st_ctime_ns:
        (copy / "forged").write_text("evil")
        os.utime(copy / "forged", ns=(forged.st_atime_ns, forged.st_mtime_ns))
    (copy / "folder").rename(tmp_path / "elsewhere")
    (copy / "folder").symlink_to(tmp_path / "elsewhere")
    (copy / "extra").touch()
    mirror(source, copy, twins)
    assert (copy / "forged").read_text() == "good" and (copy / "kept").stat().st_ctime_ns == kept.st_ctime_ns
    assert not (copy / "folder").is_symlink() and not (copy / "extra").exists()


@slow
def test_a_warm_up_is_announced_and_paid_once(site):
    with_cargo(site)
    for text in "ab":
        site.says(CARGO, site.change({"README.md": text}))
    assert site.told == ["Building the base, so that tickets start from a warm cache"]


@slow
def test_a_build_is_warm_and_a_broken_change_is_red_whatever_its_age(any_site):
    with_cargo(any_site, {"README.md": ""})
    any_site.sh(CARGO)
    assert "Compiling" in any_site.says(CARGO)
    assert "Compiling" not in any_site.says(CARGO, any_site.change({"README.md": "new"}))
    broken = any_site.change(lib(2), "touch -d 2001-01-01 src/lib.rs")
    assert [any_site.run(CARGO, broken).code for _ in "ab"] == [101, 101]
    assert "Compiling" not in any_site.says(CARGO)


@slow
def test_only_builds_of_the_base_warm_the_cache(site):
    with_cargo(site)
    site.says(CARGO)
    unsigned = site.change({"a.md": ""})
    site.says("touch target/agent", purpose="agent")
    site.says("touch target/ticket", unsigned)
    site.says("touch target/stacked", Span(unsigned.tip, unsigned.tip))
    assert not {"agent", "ticket", "stacked"} & set(site.says("ls target").split())


@slow
def test_a_check_that_did_not_run_on_the_newer_base_is_not_fooled(site):
    with_cargo(site)
    site.says(CARGO)
    site.commit(lib(2))
    site.says("cargo check")
    assert site.run(CARGO, site.change({".gitignore": "target/\n"})).code == site.run(CARGO).code == 101


@slow
def test_a_file_that_only_a_macro_reads_is_noticed(site):
    macro = '#[proc_macro] pub fn n(_: TS) -> TS { std::fs::read_to_string("value").unwrap().parse().unwrap() }'
    files = {
        "Cargo.toml": f"{PACKAGE}[dependencies]\nm = {{ path = 'm' }}\n",
        "m/Cargo.toml": PACKAGE.replace("app", "m") + "[lib]\nproc-macro = true\n",
        "m/src/lib.rs": f"use proc_macro::TokenStream as TS;\n{macro}",
        "value": "1",
    }
    with_cargo(site, files | lib("m::n!()"))
    site.says(CARGO)
    assert site.run(CARGO, site.change({"value": "2"})).code == 101


@slow
def test_the_cache_is_built_for_an_agent_who_finds_none(site):
    with_cargo(site)
    assert "Compiling" not in site.says(CARGO, purpose="agent")


@slow
def test_a_new_crate_comes_through_the_users_mirror(any_site, registry):
    registry.crate("alpha")
    registry.crate("beta")
    config = f"[source.crates-io]\nreplace-with = 'ours'\n[source.ours]\nregistry = 'sparse+{registry.url}/cargo/'\n"
    any_site.write({".cargo/config.toml": f"{config}[registry]\ntoken = 'secret'\n"}, any_site.home)
    with_cargo(any_site, {"Cargo.toml": f"{PACKAGE}[dependencies]\nalpha = '1'\n", **lib("alpha::N")})
    any_site.sh("cargo fetch")
    any_site.says(f"{CARGO} && ! grep -r secret ~/.cargo/config.toml")
    assert not any_site.layers()
    files = {"Cargo.toml": f"{PACKAGE}[dependencies]\nalpha = '1'\nbeta = '1'\n", **lib("alpha::N * beta::N")}
    span = any_site.lock(any_site.change(files))
    assert "Cargo.lock" in any_site.changed(span) and "Compiling alpha" not in any_site.says(CARGO, span)


@slow
@pytest.mark.parametrize("any_site", ["bubblewrap", "no-overlays", "runtime", "none"], indirect=True)
def test_a_new_go_module_is_summed_and_fetched(any_site, registry, monkeypatch):
    def files(*names):
        required = "".join(f"require example.invalid/{name} v1.0.0\n" for name in names)
        imports = "".join(f'import _ "example.invalid/{name}"\n' for name in names)
        return {"go.mod": f"module app\ngo 1.19\n{required}", "a.go": f"package app\n{imports}"}

    any_site.use("go")
    registry.module("alpha")
    registry.module("beta")
    any_site.write(files("alpha"))
    any_site.sh(f"go env -w GOPROXY={registry.url}/go GOSUMDB=off && GOFLAGS=-modcacherw go mod tidy")
    any_site.commit()
    any_site.says("go build ./...")
    assert not any_site.layers()
    span = any_site.lock(any_site.change(files("alpha", "beta")))
    assert "go.sum" in any_site.changed(span)
    any_site.says("go build ./...", span)
