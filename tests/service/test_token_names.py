"""A revoked token's name can be used again, and its secret cannot."""

import hashlib

from command_line import Cli
from daemons import seedwelld

GRANTS = "/v1/generators/default/cpu/grants"


def test_a_new_token_takes_the_name_and_the_ledger_tells_the_two_apart(any_daemon, build, tmp_path):
    daemon, secrets, made, grants = any_daemon, [], [], []
    for rights, prefix in ("admin", ""), ("draw", "default"), ("draw", ""):
        if secrets:
            daemon.http.delete("/v1/tokens/team")
        secrets.append(daemon.add_token("team", rights, prefix))
        made.append(daemon.http.records()[-1]["record"])
        for _ in range(2):
            me = daemon.client(secrets[-1]).get("/v1/whoami")
            assert (me["rights"], me.get("prefix", ""), me["record"]) == (rights, prefix, made[-1])
            for old in secrets[:-1]:
                assert daemon.client(old).call("GET", "/v1/whoami").code == 401
            grants.append(daemon.client(secrets[-1]).post(GRANTS, increment=4))
            daemon.restart().await_store()
    assert {grant["caller"] for grant in grants} == {"team"}
    expected = [None, None, made[1], made[1], made[2], made[2]]
    assert [grant.get("caller_record") for grant in grants] == expected

    def put(secret):
        body = {"rights": "draw", "sha256": hashlib.sha256(secret.encode()).hexdigest()}
        return daemon.http.call("PUT", "/v1/tokens/team", body)

    assert "revoke it first" in put("another")["detail"]
    daemon.http.delete("/v1/tokens/team")
    assert all("had this secret" in put(old)["detail"] for old in secrets)

    cli = Cli(build, tmp_path, daemon.client_env)
    (tmp_path / "key").write_text(cli("public-key"))
    cli("export", "--all", "--out", "all")
    cli("verify", "all", "--public-key", "key")
    seedwelld(build, "check", *daemon.place)


def test_the_new_token_has_its_own_quota(daemon):
    daemon.client(daemon.add_token("a", "draw", "a.")).put("/v1/plans/a.p", items=5)
    daemon.http.delete("/v1/tokens/a")
    team = daemon.client(daemon.add_token("a", "draw", "a."))
    team.put("/v1/plans/a.q", items=2)
    assert team.get("/v1/whoami")["seeds"] == 2


def test_a_name_is_usable_again_after_a_restore(daemon, make_daemon, build, tmp_path):
    old = daemon.add_token("team", "draw")
    seedwelld(build, "backup", "--state", daemon.state, "--out", tmp_path / "backup")
    state = tmp_path / "restored"
    seedwelld(build, "restore", "--state", state, "--from", tmp_path / "backup", "--reason", "test")
    restored = make_daemon(state=state).start()
    restored.http.delete("/v1/tokens/team")
    assert restored.client(restored.add_token("team", "read")).get("/v1/whoami")
    restored.http.call("POST", "/v1/tokens/team/reopen")
    assert restored.client(old).call("GET", "/v1/whoami").code == 401


def test_the_admin_token_is_replaced_if_its_name_went_to_another(daemon):
    old, second = daemon.token, daemon.client(daemon.add_token("second", "admin"))
    second.delete("/v1/tokens/admin")
    second.put("/v1/tokens/admin", rights="read", sha256="ab" * 32)
    daemon.restart()
    assert daemon.http.get("/v1/whoami")["rights"] == "admin"
    assert daemon.client(old).call("GET", "/v1/whoami").code == 401
