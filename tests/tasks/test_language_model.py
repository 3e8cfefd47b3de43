import numpy as np

from tests.toys import ask, serve, toy_caption
from tfdegen import config, models
from tfdegen.jobs.evaluate import evaluate
from tfdegen.jobs.export import export
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesion
from tfdegen.reporting import chat


def test_it_learns_transcripts_down_to_their_entropy_and_takes_lesions(tmp_path):
    sentences = [toy_caption(number) for number in range(12)]
    (tmp_path / "data").mkdir()
    for number in range(5):
        (tmp_path / f"data/{number}.txt").write_text(". ".join(sentences * 2))
        utterances = [chat.Utterance(text) for text in sentences * 2]
        chat.write_chat(tmp_path / f"data/{number}.cha", utterances, lesion="none")
    changes = [
        "model={units: 32, embedding_size: 8}",
        "training={steps: 150, evaluate_every: 150, learning_rate: 0.01, batch_size: 48}",
    ]
    train(config.load("language/transcripts", changes), tmp_path / "run", tmp_path / "data")

    # Twelve equally likely sentences, of 6⅔ words and an end on average.
    floor = 12 ** (1 / (20 / 3 + 1))
    _, intact = evaluate(tmp_path / "run")
    _, lesioned = evaluate(tmp_path / "run", lesion=Lesion("weight_noise", 2))
    assert floor <= intact["perplexity"] < 1.05 * floor < lesioned["perplexity_low"]

    said = ask(models.load_run(tmp_path / "run"), "test", np.arange(24), Lesion())["caption"]
    assert len(set(said) & set(sentences)) > 6
    version = export(tmp_path / "run", tmp_path / "export")
    served = serve(version, utterance=range(24), inference_dropout=[0] * 24, seed=[0] * 24)
    assert [text.decode() for text in served["caption"]] == said.tolist()
