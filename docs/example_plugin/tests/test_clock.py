from fatekit_clock import Clock

from fatekit_spec.conformance import check_plugin


def test_it_keeps_the_contract():
    check_plugin(Clock())
