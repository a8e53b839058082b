import pytest

from andon.environment.room import DependencyError

pytestmark = pytest.mark.slow


def manifest(*names, **more):
    return {"name": "app", "version": "1.0.0", "dependencies": dict.fromkeys(names, "1.0.0"), **more}


def start(site, registry, manager, files):
    site.use(manager)
    registry.npm("alpha")
    registry.npm("beta")
    site.write({".npmrc": f"registry={registry.url}/npm/\naudit=false\nupdate-notifier=false\n"}, site.home)
    site.write({".yarnrc": f'registry "{registry.url}/npm/"\n'}, site.home)
    site.write(
        {"pnpm-workspace.yaml": "packages: [packages/*]\ndangerouslyAllowAllBuilds: true\n"}
        if manager == "pnpm"
        else {}
    )
    site.write(files)
    site.sh(f"{manager} install")
    site.commit()


@pytest.mark.parametrize(
    ("manager", "lock"), [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")]
)
def test_a_new_packages_scripts_run_only_once_it_has_landed(site, registry, manager, lock):
    start(site, registry, manager, {"package.json": manifest("alpha")})
    built = "ls node_modules/*/built"
    assert site.says(built) == "node_modules/alpha/built" and not site.layers()
    span = site.lock(site.change({"package.json": manifest("alpha", "beta")}))
    assert site.changed(span) == {"package.json", lock}
    assert site.says(f"node -e 'require(\"beta\")' && {built}", span) == "node_modules/alpha/built"
    site.land(span)
    assert site.says(built).split() == ["node_modules/alpha/built", "node_modules/beta/built"]
    assert not (site.root / "node_modules/beta").exists()


def test_a_declared_clean_install_keeps_what_known_packages_built(site, registry):
    start(site, registry, "npm", {"package.json": manifest("alpha")})
    site.settings = {"setup": "npm ci"}
    span = site.lock(site.change({"package.json": manifest("alpha", "beta")}))
    assert site.says("ls node_modules/*/built", span) == "node_modules/alpha/built"


def test_an_unknown_package_is_the_changes_fault(site, registry):
    start(site, registry, "npm", {"package.json": manifest("alpha")})
    with pytest.raises(DependencyError):
        site.lock(site.change({"package.json": manifest("nowhere")}))


@pytest.mark.parametrize("any_site", ["bubblewrap", "no-overlays", "runtime", "none"], indirect=True)
def test_a_sibling_in_a_workspace_is_the_tickets(any_site, registry):
    files = {
        "package.json": manifest(),
        "packages/lib/package.json": manifest("alpha", name="lib"),
        "packages/lib/index.js": "console.log('old')",
        "packages/web/package.json": {"name": "web", "dependencies": {"lib": "workspace:*"}},
    }
    start(any_site, registry, "pnpm", files)
    span = any_site.change({"packages/lib/index.js": "console.log('new', require('alpha').name)"})
    assert any_site.says("cd packages/web; pnpm exec node -r lib -e ''", span) == "new alpha" and not any_site.layers()
    member = {"packages/cli/package.json": {"name": "cli", "dependencies": {"lib": "workspace:*", "beta": "1.0.0"}}}
    span = any_site.lock(any_site.change(member, on=span))
    assert any_site.says("cd packages/cli; node -r lib -r beta -e ''", span) == "new alpha"
