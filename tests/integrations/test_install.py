import importlib
import inspect
import pickle
import subprocess
import sys
import types

import pytest

import sceneaware_metrics as sam
from sceneaware_metrics import integrations
from sceneaware_metrics.integrations import sed_scores_eval

pytestmark = pytest.mark.usefixtures("plain_names")


@pytest.mark.parametrize(
    "path",
    [
        "sed_eval.sound_event.EventBasedMetrics",
        "sed_eval.scene.SceneClassificationMetrics",
        "sed_eval.io.load_event_list",
        "sed_eval.audio_tag.AudioTaggingMetrics",
        "sed_eval.util.event_list_to_event_roll",
        "sed_eval.util.event_list.max_event_offset",
        "sed_eval.util.event_roll.event_list_to_event_roll",
        "sed_scores_eval.utils.array_ops.get_first_index_where",
        "sed_scores_eval.base_modules.postprocessing.medfilt",
        "psds_eval.PSDSEval",
        "psds_eval.psds.PSDSEvalError",
        "sed_scores_eval.io.write_sed_scores",
        "sed_scores_eval.base_modules.io.read_audio_durations",
        "sed_scores_eval.base_modules.scores.create_score_dataframe",
        "sed_scores_eval.utils.scores.validate_score_dataframe",
        "sed_scores_eval.base_modules.detection.scores_to_event_list",
        "sed_scores_eval.utils.visualization.plot_psd_roc",
        "sed_scores_eval.clip_based.average_precision",
    ],
)
@pytest.mark.filterwarnings("error")
def test_both_names_import_the_same_object(path):
    integrations.install()
    integrations.install()
    module, _, name = path.rpartition(".")
    found = getattr(importlib.import_module(f"{integrations.__name__}.{module}"), name)
    assert getattr(importlib.import_module(module), name) is found
    assert pickle.loads(pickle.dumps(found)) is found


@pytest.mark.parametrize(
    ("line", "nearest"),
    [
        ("import sed_eval.metric", "from_counts"),
        ("from sed_eval import metric", "from_counts"),
        ("from sceneaware_metrics.integrations.sed_eval import metric", "from_counts"),
        ("from sed_scores_eval.intersection_based import bootstrapped_psds", "bootstrap=1000"),
        ("from sed_scores_eval.intersection_based.pipsds import x", "try_filters="),
        ("import sed_scores_eval as s; s.collar_based.best_f_score", "collar_based.best_fscore"),
        ("import psds_eval; psds_eval.PSDSEval().psd_roc_curve", "psd_roc_curves"),
        ("import psds_eval; psds_eval.zzz", "evaluate"),
    ],
)
def test_a_name_that_is_not_offered_names_the_nearest_call(line, nearest):
    integrations.install()
    with pytest.raises((ImportError, AttributeError), match=f"not offered.*nearest.*{nearest}"):
        exec(line, {})


def test_a_new_process_imports_the_originals_paths_without_install():
    program = (
        "import sceneaware_metrics.integrations.sed_scores_eval.base_modules.io as io;"
        "from sceneaware_metrics.integrations.sed_eval.util.event_list import unique_files;"
        "from sceneaware_metrics.integrations.psds_eval.psds import WORLD;"
        "print(io.read_sed_scores.__name__)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == "read_sed_scores\n"


def test_other_imports_and_probes_fail_as_usual():
    integrations.install()
    assert not hasattr(sed_scores_eval.segment_based, "bootstrapped_auroc")
    assert importlib.util.find_spec("json.no_such_module") is None


def test_an_original_that_was_imported_first_is_replaced_with_a_warning():
    for name in ("sed_eval", "sed_eval.metric"):
        sys.modules[name] = types.ModuleType(name)
    with pytest.warns(sam.InputWarning, match="sed_eval was imported before"):
        integrations.install()
    assert sys.modules["sed_eval"] is integrations.sed_eval
    assert "sed_eval.metric" not in sys.modules


def test_installing_loads_no_heavy_package():
    program = (
        "import sys; from sceneaware_metrics import integrations; integrations.install();"
        "print({'torch', 'scipy', 'matplotlib', 'dcase_util', 'lazy_dataset'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("family", ["collar", "intersection", "segment", "clip"])
def test_the_calls_have_the_originals_arguments_and_defaults(family):
    theirs = getattr(pytest.importorskip("sed_scores_eval"), f"{family}_based")
    ours = getattr(sed_scores_eval, f"{family}_based")
    for name in ours.__all__:
        found, original = (inspect.signature(getattr(m, name)).parameters for m in (ours, theirs))
        by_position = [
            [n for n, p in s.items() if p.kind < p.KEYWORD_ONLY] for s in (found, original)
        ]
        assert by_position[0] == by_position[1]
        for key, parameter in original.items():
            assert parameter.default in (found[key].default, parameter.empty), (name, key)
