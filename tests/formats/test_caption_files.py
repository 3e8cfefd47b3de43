import json

import pytest

from tfdegen.errors import UserError
from tfdegen.formats.caption_files import read_captions

EXPECTED = {"a.jpg": ("A dog, wet", "Ein Hund läuft"), "b é.png": ('犬 "x"',)}
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}, {"id": "2", "file_name": "b é.png"}],
    "annotations": [
        {"image_id": "1", "caption": "A dog,\nwet"},
        {"image_id": 2, "caption": '犬 "x"'},
        {"image_id": 1, "caption": "Ein Hund läuft "},
    ],
}
KARPATHY = {
    "images": [
        {"filename": name, "split": "restval", "sentences": [{"raw": text} for text in texts]}
        for name, texts in EXPECTED.items()
    ]
}
FORMS = {
    "coco": json.dumps(COCO),
    "karpathy": json.dumps(KARPATHY),
    "token": 'a.jpg#0\tA dog, wet\na.jpg#1\tEin Hund läuft\nb é.png#0\t犬 "x"\n',
    "token_saved_by_excel": '"a.jpg#0","A dog, wet"\na.jpg#1,Ein Hund läuft\nb é.png#0,"犬 ""x"""',
    "kaggle": 'image,caption\na.jpg,"A dog, wet"\na.jpg,Ein Hund läuft\nb é.png,"犬 ""x"""\n',
    "unquoted": 'Image,Caption\na.jpg,A dog, wet\na.jpg,Ein Hund läuft\nb é.png,犬 "x"',
    "spaces": 'image, caption\na.jpg, "A dog, wet"\na.jpg, Ein Hund läuft\nb é.png, 犬 "x"',
    "headless": 'a.jpg\tA dog, wet\na.jpg\tEin Hund läuft\nb é.png\t犬 "x"',
    "excel": '\ufeffMy pictures;;\r\n;;\r\nID;File Name;Text\r\n1;a.jpg;"A dog,\r\nwet"\r\n;;\r\n'
    '2;a.jpg;Ein Hund läuft\r\n3;b é.png;"犬 ""x"""\r\n',
    "flickr30k": "image_name| comment_number| comment\na.jpg| 0| A dog, wet\n"
    'a.jpg| 1   Ein Hund läuft\nb é.png| 0| 犬 "x"\n',
    "wide": 'file\tcaption_1\tcaption_2\na.jpg\tA dog, wet\tEin Hund läuft\nb é.png\t犬 "x"\n',
}


def read(tmp_path, text):
    (tmp_path / "captions").write_bytes(text.encode())
    return read_captions(tmp_path / "captions")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_captions(tmp_path, form):
    assert {image.file_name: image.captions for image in read(tmp_path, FORMS[form])} == EXPECTED


def test_a_token_files_quotes_are_text(tmp_path):
    images = read(tmp_path, 'a.jpg#0\t" Hello\nb.jpg#0\tsaid " she\n')
    assert [image.captions for image in images] == [('" Hello',), ('said " she',)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"annotations": [{"category_id": 1, "image_id": 1}]}', "instances file"),
        ('{"annotations": [{"image_id": 1, "caption": null}]}', "wrong type"),
        ('{"images": [{"filename": "a"}]}', "a caption must be text"),
        ("[1", "not valid JSON"),
        ("x,y\n1,2", "no header for image and caption"),
        ('image,caption\na.jpg,"open\nb.jpg,more\n', "line 2: a quote is not closed"),
        ("image,caption\na.jpg,fine\nb.jpg\n", "line 3"),
        ("image,caption,split\na.jpg,one, two,train\n", "more cells than headers"),
        ("image,caption\na.jpg," + "long " * 3000, "limit"),
        ("a.jpg\tA dog\tchecked\n", "more cells than headers"),
        ("image,caption\n", "no captions"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "images", "captions"),
    [("flickr8k/Flickr8k.token.txt", 8091, 40455), ("metrics/captions_val2017.json", 5000, 25014)],
)
def test_real_files(real_data, name, images, captions):
    found = read_captions(real_data / name)
    assert (len(found), sum(len(image.captions) for image in found)) == (images, captions)
