import os
import random
from glob import glob

from seatrial.sandbox.paths import Tracer, matching


def tangle(root, chance):
    """Folders, and links of every kind to those that are older, so that none loops."""
    places = [root]
    for number in range(30):
        parent = chance.choice(places).resolve()
        place, target = parent / f"{chance.choice(['lib', 'py'])}{number}", chance.choice(places)
        if chance.random() < 0.6:
            place.mkdir()
        else:
            place.symlink_to(chance.choice([target, os.path.relpath(target.resolve(), parent)]))
        places.append(place)
    return places


def test_a_traced_path_is_the_real_one_and_each_link_is_true(tmp_path):
    chance, tracer = random.Random(1), Tracer()
    places = tangle(tmp_path, chance)
    for _ in range(300):
        steps = chance.choices(["..", ".", "", *(place.name for place in places)], k=3)
        path = "/".join((str(chance.choice([*places, ""])), *steps))
        real, links = tracer.trace(path)
        assert real == os.path.realpath(path)
        assert all(os.readlink(link) == target for link, target in links.items())


def test_a_loop_of_links_ends(tmp_path):
    (link := tmp_path / "a").symlink_to("a")
    assert Tracer().trace(str(link)) == (str(link), {str(link): "a"})


def test_patterns_match_as_for_glob_and_the_folder_is_no_pattern(tmp_path):
    (root := tmp_path / "[a]*").mkdir()
    tangle(root, random.Random(2))
    patterns = ["lib*", "*1", "lib*/py*", "l*b*/*/py*", "lib*/../py*", "missing", "missing/*", "."]
    found = {each: sorted(matching(str(root), each)) for each in patterns}
    assert found == {p: sorted(f"{root}/{n}" for n in glob(p, root_dir=root)) for p in patterns}
    assert found["lib*/py*"]
