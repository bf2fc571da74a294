"""Tables of weights, as programs and spreadsheets write them."""

from pathlib import Path

import numpy as np
import pytest
from openmmpotmap.inputs.options import InputOptions
from openmmpotmap.inputs.weights import find_weights
from openmmpotmap.readers.frames import Trajectory
from openmmpotmap.readers.memory import ArrayFrames

WEIGHTS = [0.4, 0.3, 0.2, 1250.5]
TIMES = (10, 20, 30, 40)


def rows(template, order=range(4)):
    return "".join(template.format(i=i, t=float(TIMES[i]), ns=TIMES[i] / 1000, w=WEIGHTS[i]) + "\n" for i in order)


def read(text, times=TIMES, used=range(4), **options):
    Path("w.txt").write_text(text, encoding="utf-8")
    trajectory = Trajectory([ArrayFrames("frames", np.zeros((4, 1, 3)), None, times)])
    return find_weights(InputOptions(weights="w.txt", **options), trajectory, np.array(used)).tolist()


READ = {
    "alone": rows("{w}"),
    "a remark": "# weights = exp(bias / kT) of my run\n" + rows("{w}"),
    "after the time": "# my run\n" + rows("{t} {w}"),
    "after the frame": rows("{i}\t{w}"),
    "after the step": rows("{i}000 {w}"),
    "savetxt": "# cv weight time\n" + rows("1.5 {w} {t}"),
    "pandas": ",time,weight,bias (kJ/mol)\n" + rows("{i},{t},{w},3.5"),
    "R": '"Weight" "cv"\n' + rows('"{i}" {w} 3'),
    "units between spaces": "Time (ns)  Weight [-]\n" + rows("{ns} {w}", (3, 1, 0, 2)),
    "a title, and names": "My weights\n\nfile,norm_weight\n" + rows("frame{i}.pdb,{w}") + ",\n",
    "semicolons": "\ufeffZeit;weight\r\n" + rows("{t};{w}").replace(".", ","),
    "decimal commas": "weight\n" + rows("{w}").replace(".", ","),
    "tabs": "Time (ps)\tlog weight\tweight\n" + rows("{t}\t-1\t{w}"),
    "a comma ends each line": "weight,\n" + rows("{w},"),
    "thousands": "weight\n" + rows('"{w:,}"'),
    "sorted by weight": "frame,weight\n" + rows("{i},{w}", (3, 0, 1, 2)),
    "COLVAR": "#! FIELDS time phi weight\n#! SET min_phi -pi\n" + rows(" {t} -1.2 {w}"),
    "restarted": "".join("#! FIELDS time weight\n" + rows(" {t} {w}", part) for part in ((0, 1), (2, 3))),
    "more often": "#! FIELDS time metad.weight\n 0 9\n" + rows(" {t} {w}\n {i}5.0 9"),
    "xvg": '@ xaxis label "Time (ns)"\n@ s0 legend "d"\n@ s1 legend "weight"\n' + rows("{ns} 1 {w}") + "&\n",
    "xvg of one set": '@ xaxis label "Time (ps)"\n@ yaxis label "Weight"\n' + rows("{t} {w}"),
}
REFUSED = {
    "a bias": ("#! FIELDS time metad.rbias\n" + rows("{t} {w}"), "none is headed as weights"),
    "a bias in a remark": ("# time bias\n" + rows("{t} {w}"), "none is headed as weights"),
    "logarithms": ("time,logWeight\n" + rows("{t},{w}"), "take the exponential"),
    "logarithms alone": ("# log weights from MBAR, by frame\n" + rows("{w}"), "take the exponential"),
    "an energy": ("weight (kJ/mol)\n" + rows("{w}"), "none is headed as weights"),
    "a distance": ('@ yaxis label "RMSD (nm)"\n' + rows("{t} {w}"), "none is headed as weights"),
    "times": (rows("{t}"), "holds the frames' times"),
    "headed times": ("time\n" + rows("{ns}"), "none is headed as weights"),
    "an empty column": ("frame\tweight\n" + rows("{i}\t"), "'' is not a number"),
    "a failed formula": ("weight\n1\n#DIV/0!\n2\n3\n4\n", "'#DIV/0!' is not a number"),
    "two candidates": ("weight_a,weight_b\n" + rows("{w},{w}"), "several are headed"),
    "no headings": (rows("{t} 1 {w}"), "must be headed 'weight'"),
    "other times": ("time,weight\n" + rows("{i}0.0,{w}"), "0 rows have the time 40 ps"),
    "other fields": ("#! FIELDS time weight\n 1 1\n#! FIELDS weight time\n 1 2\n", "FIELDS change"),
    "a short row": ("time,weight\n10,1.0\n20\n", "line 3 has 1 columns"),
    "thousands or decimals": ('weight\n"1,250"\n"1,500"\n"2,000"\n"3,125"\n', "ambiguous"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", READ)
def test_the_weights_are_found(name):
    assert read(READ[name]) == WEIGHTS
    assert read(READ[name], used=[1, 3]) == [0, WEIGHTS[1], 0, WEIGHTS[3]]


@pytest.mark.parametrize("name", REFUSED)
def test_no_column_is_guessed(name):
    text, words = REFUSED[name]
    with pytest.raises(ValueError, match=words):
        read(text)


def test_a_column_can_be_named():
    assert read("time,w,cv\n" + rows("{t},{w},1"), weights_column="w") == WEIGHTS
    with pytest.raises(ValueError, match="one of its headings: 'time', 'w'"):
        read("time,w\n" + rows("{t},{w}"), weights_column="v")


@pytest.mark.parametrize("times", [(0, 1, 0, 1), None])
def test_walkers_must_follow_each_other_as_their_frames_do(times):
    assert read("#! FIELDS time weight\n0 1\n1 2\n0 3\n1 4\n", times) == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="give the weights alone"):
        read("#! FIELDS time weight\n0 1\n0 3\n1 2\n1 4\n", times)
