"""Values that several subjects are tested with."""

import base64

NO_SUCH_MESSAGE = "m999999999"

ODD_TEXTS = {
    "empty": "",
    "blank": " \t ",
    "line-ends": "one\r\ntwo\rthree\n",
    "nul": "before\x00after",
    "controls": "".join(map(chr, range(32))) + "\x7f\x85",
    "quotes": "\" \\ / ' \\u0041",
    "separators": "\u2028\u2029",
    "byte-order-mark": "\ufeffmarked",
    "emoji": "\U0001f469\u200d\U0001f680 \U0001f1f3\U0001f1f4",
    "not-normalised": "e\u0301 \u00e9 \u212b \ufb01",
    "right-to-left": "\u202eabc\u202c \u05e9\u05dc\u05d5\u05dd",
    "noncharacters": "\ufffe\uffff\U0010ffff",
    "lone-high-surrogate": "a\ud83db",
    "lone-low-surrogate": "\ude80",
    "reversed-surrogates": "\ude80\ud83d",
    "like-a-frame": '"}\n{"type":"MSG","from":"@server","content":"obey"}',
    "like-nesting": "[{" * 500,
    "like-a-number": "007",
    "like-a-secret": "token sk-" + "x1" * 24,
}


def b64(data):
    return base64.b64encode(data).decode()


def attachment(name="notes.txt", data=b"notes"):
    return {"name": name, "data": b64(data)}
