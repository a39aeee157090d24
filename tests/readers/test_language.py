import pytest

from coherence.readers.language import looks_english


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Go. Stop.",
        "Install libfoo-dev. Run make -j4. Export PATH. Reboot.",
        "Los Angeles beat La Paz. El Salvador drew. Van der Berg scored.",
        "Let α, β, γ be angles; sin α = cos β.",
        "The sign said «Выход», which is the Russian word for an exit.",
        "Café serves crème brûlée, à la carte.",
    ],
)
def test_english(text):
    assert looks_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "Die Fähre ist heute nicht gekommen. Wir warten mit den Koffern auf sie.",
        "Le bateau est parti à midi. Il reviendra dans la soirée.",
        "El barco salió por la mañana. Los pasajeros dormían en cubierta.",
        "La nave è partita con il sole. Non sono rimasti passeggeri nel porto.",
        "O barco saiu de manhã. Ele não voltou com os passageiros.",
        "De boot is niet op tijd. Hij komt morgen met een nieuwe motor naar het eiland.",
        "Łódź nie wróciła z morza. Rybacy martwią się, że jest bardzo późno.",
        "Kuģis izbrauca no ostas rītā. Pasažieri gulēja uz klāja līdz pusdienām.",
        "Паром ушёл в полдень. Он вернётся вечером.",
        "船は正午に出発しました。夕方に戻ります。",
    ],
)
def test_not_english(text):
    assert not looks_english(text)
