import random

from pybuild.engine.readers import with_reader, without_reader


def test_readers_behave_as_an_ordered_set_however_many_there_are():
    chance = random.Random(0)
    for most in (1, 8, 9, 40):
        nodes = [object() for _ in range(most)]
        readers, expected = (), {}
        for _ in range(500):
            node = chance.choice(nodes)
            if chance.random() < 0.7:
                readers, expected[node] = with_reader(readers, node), None
            else:
                readers = without_reader(readers, node)
                expected.pop(node, None)
            assert list(readers) == list(expected)
