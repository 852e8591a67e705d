"""Generator.grants."""

import numpy as np
import pytest
import seedwell

pytestmark = pytest.mark.quick


def test_a_list_gives_each_key_its_own_grant(client):
    generator = client.generator("default")
    alone = generator.grant(8, key="k3")
    keys = [f"k{i}" for i in range(1500)]
    grants = generator.grants(8, iter([*keys, "k0"]))
    assert grants[3] == alone and grants[-1] is grants[0]
    assert sorted(grant.offset for grant in grants[:-1]) == list(range(0, 12000, 8))
    again = generator.grant(8, key="k1499")
    assert again == grants[1499]
    assert np.array_equal(again.cursor().normal(5), grants[1499].cursor().normal(5))
    assert generator.grants(8, []) == []


def test_a_bad_key_anywhere_stops_the_whole_call(client):
    generator = client.generator("default")
    with pytest.raises(seedwell.InvalidError, match="key 2000 "):
        generator.grants(4, [*map(str, range(2000)), ""])
    with pytest.raises(seedwell.InvalidError, match="list of keys"):
        generator.grants(4, "abc")
    assert generator.info().offset == 0


def test_a_raw_call_with_a_list_gets_no_key_of_its_own(client):
    body = {"increment": 4, "keys": ["a", "b"]}
    (run,) = client.call("POST", "/v1/generators/default/cpu/grants", body)["runs"]
    assert run["count"] == "2"
