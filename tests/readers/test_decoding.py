import gzip

import pytest

from coherence.text.readers import Passage, read_texts

STORY = "Zoë’s boat sank.\r\nIt cost €90.\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_plain_text_is_decoded_and_otherwise_unchanged(write, caplog, encoding, pack):
    path = write("a.txt", pack(STORY.encode(encoding)))
    assert list(read_texts([path])) == [Passage("a.txt", "a", STORY)]
    assert ("read as Windows-1252" in caplog.text) == (encoding == "cp1252")
