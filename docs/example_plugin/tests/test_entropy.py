from fatekit_entropy import Entropy

from fatekit_spec.conformance import check_plugin


def test_it_keeps_the_contract():
    check_plugin(Entropy())
