"""What each stage of a trained model adds, on ladder/test_range."""

from dataclasses import replace

from tools.bench.scoring import LabelledSet
from tools.measuring import LOWEST_SCORE, report
from tools.studies.trained import trained
from wiry_detector import Detector
from wiry_detector.methods.model_file import load_model, shipped_model


def main() -> None:
    model = load_model(trained("ladder"))
    whole, labelled = model.cascade, LabelledSet.stored("ladder/test_range/annotations.json", None)
    unsnapped = replace(whole, snap=0)
    heads_alone = replace(
        unsnapped,
        close_look=shipped_model().cascade.close_look,
        weights=whole.weights._replace(verdict=0, clarity=0),
        biases=whole.biases + whole.max_gain,
    )
    stages = {"heads": heads_alone, "+ its close look": unsnapped, "+ the snap": whole}
    for name, cascade in stages.items():
        detector = Detector([replace(model, cascade=cascade)], min_score=LOWEST_SCORE)
        figures = labelled.run(detector)("ladder")
        for figure in ("ap50", "ap", "outline_f"):
            report(f"{name}: {figure}", figures[figure])


if __name__ == "__main__":
    main()
