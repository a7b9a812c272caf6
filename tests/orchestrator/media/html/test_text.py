import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.media.html.text import html_text


def text(markup):
    return html_text(markup.encode())[1]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10<sup>6</sup> litres, 2×10<sup>−3</sup> m<sup>2</sup>", "10⁶ litres, 2×10⁻³ m²"),
        (
            "2<sup>n+1</sup>, 10<sup>1.5</sup>, 2<sup>2<sup>3</sup></sup>",
            "2^(n+1), 10^(1.5), 2^(2³)",
        ),
        ("10<sup>-</sup><sup>3</sup>", "10⁻³"),
        ("H<sub>2</sub>O, 101<sub>2</sub>, x<sub>max</sub>", "H₂O, 101₂, x_(max)"),
        ("the 21<sup>st</sup>, Acme<sup>®</sup>", "the 21st, Acme®"),
        ('10<span style="vertical-align: super">3</span> 5<i class="sup">2</i>', "10³ 5²"),
        ('1,200<sup><a href="#n3">3</a></sup> cars', "1,200 [note 3] cars"),
        ('1,200<a href="#n3"><sup>3</sup></a> cars', "1,200 [note 3] cars"),
        ('in 1912<sup><a href="#n3">[3]</a></sup>', "in 1912[3]"),
        ("1<sup>1</sup>/<sub>2</sub> cups, 2&frac12; h", "1¹/₂ cups, 2½ h"),
        ("3<span><span>1</span>⁄<span>4</span></span> in", "3 1⁄4 in"),
        ("<span>4</span><span>12</span><b>7</b><i>8</i>", "4 12 7 8"),
        ('$19<span class="cents">99</span>', "$19 99"),
        ("<span>$</span><span>19</span><span>.99</span>", "$19.99"),
        ("<span>$15</span><span>-25%</span>", "$15 -25%"),
        ("<span>Size</span><span>42</span>", "Size 42"),
        ("<b>1</b>00, 20<mark>24</mark>, 1<wbr>000, 1<!-- -->5", "100, 2024, 1000, 15"),
        ("<del>$20</del><ins>$15</ins>", "(struck out: $20) $15"),
        ('<span style="text-decoration:line-through">20</span>15', "(struck out: 20) 15"),
        ('<p class="price--old"><s>20</s></p>15', "(struck out: 20)\n15"),
        ('<span class="gold-price">20</span>', "20"),
        (
            '<i class="a strike">1</i> <i class="line-through">2</i>',
            "(struck out: 1) (struck out: 2)",
        ),
        ('<article class="post tag-strike">On 5 May</article>', "On 5 May"),
        ('<i class="strike-price">1</i> <i class="no-strike hover:line-through">2</i>', "1 2"),
        ("<pre>x  10<sup>6</sup><del>1</del><ins>2</ins></pre>", "x  10⁶ (struck out: 1) 2"),
        ('10<span class="align-super">3</span>', "10³"),
        ('<p>It is <script type="math/tex">10^6</script>', "It is 10^6"),
        ('<ol type="a"><li>x<li>y<ol type="I" start="14"><li>z</ol></ol>', "a. x\nb. y\nXIV. z"),
        ('<span style="display:none">0007</span>7 kg', "7 kg"),
        ("1<br>2<div>3</div>4", "1\n2\n3\n4"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mn>3</mn></mfrac></math>", "2 (1/3)"),
        ("<math><msup><mn>10</mn> <mrow><mo>-</mo><mn>6</mn></mrow></msup></math>", "10^(-6)"),
        ("<math><msqrt><mn>2</mn></msqrt></math>", "√(2)"),
        (
            '<math><semantics><mn>1</mn><annotation encoding="application/x-tex">10^6</annotation>'
            '</semantics></math><span class="katex-html">106</span>',
            "10^6",
        ),
        ('<ol start="9"><li>a<li value="20">b<ul><li>5</ul><li>c</ol>', "9. a\n20. b\n• 5\n21. c"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<ruby>二<rp>(</rp><rt>に</rt><rp>)</rp></ruby>", "二(に)"),
    ],
)
def test_a_number_keeps_its_value(markup, expected):
    assert text(markup) == expected


PAGES = {
    "documentation": (
        """<h2>Retries<a href="#r"></a></h2><dl><dt><code>timeout</code><dd>Default: 30</dl>
        <div role="tabpanel" hidden><pre><span>if</span> n &gt; <span>1</span><span>0</span>:

    wait(<b>2</b>)
</pre></div><details><summary>Why?</summary>It backs off.</details>""",
        "## Retries\ntimeout\nDefault: 30\nif n > 10:\n\n    wait(2)\nWhy?\nIt backs off.",
    ),
    "forum": (
        """<article><h1>No sound</h1><p>Since 6.1.</p></article><section id="comments">
        <div class="comment"><a href="/ann">ann</a><span>3</span><time>2 h</time><p>Unmute it.
        <div class="reply" style="display:none"><blockquote>Unmute</blockquote>Works!</div></div>
        </section><noscript><p>Page 2: set it to 48000.</p></noscript><script>x = 1</script>""",
        "# No sound\nSince 6.1.\nann 3 2 h\nUnmute it.\nUnmute\nWorks!\nPage 2: set it to 48000.",
    ),
    "shop": (
        """<form><h1>Kettle</h1><i class="stars" aria-label="4.5 of 5"></i><span>212</span>
        <select><option>1 l<option>1.7 l</select><input type="hidden" value="9"></form>
        <table><tr><th>Day<th>Hours<th>Café
        <tr><td>Mon<td><ul><li>9:00–12:00<li>13:00–18:00</ul><td><img alt="yes" src="y.png">
        <tr><td>Sun<td><td><svg><title>no</title></svg></table><footer>Call 555 0100</footer>""",
        "# Kettle\n(4.5 of 5) 212\n1 l\n1.7 l\nDay | Hours | Café\n"
        "Mon | 9:00–12:00; 13:00–18:00 | (yes)\nSun | | no\nCall 555 0100",
    ),
    "wiki": (
        """<table><caption>Lakes</caption><tr><th colspan="3">Largest
        <tr><th rowspan="2">Lake<th colspan="2">Depth<tr><th>mean<th>most
        <tr><td>Ost<td>12<td rowspan="2">40<tr><td>West | Süd<td>9</table>""",
        "Lakes\nLargest\nLake | Depth | Depth\nLake | mean | most\nOst | 12 | 40\n"
        "West ¦ Süd | 9 | 40",
    ),
    "news": (
        """<table><tr><td><h1>Vote</h1><p>It passed.<figure><img src="a" alt=""><figcaption>
        The hall</figcaption></figure><table><tr><td>For<td>51<tr><td>Against<td>49</table>
        <aside>Correction: 51, not 15.</aside></table>""",
        "# Vote\nIt passed.\nThe hall\nFor | 51\nAgainst | 49\nCorrection: 51, not 15.",
    ),
}


@pytest.mark.parametrize("kind", PAGES)
def test_no_cell_list_or_reply_is_lost(kind):
    markup, expected = PAGES[kind]
    assert text(markup) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<table><tr><th>a<th>b<tr><td hidden>9<td>1<td>2", "a | b\n1 | 2 | 9"),
        ("<table><tr><td rowspan=9>a<td>1<tbody><tr><td>b<td>2", "a | 1\nb | 2"),
        ("<table><tr><td rowspan=0>a<td>1<tr><td>2", "a | 1\na | 2"),
        ('<table><tr><td><i class="fa fa-check"></i><td><i class="bi-x-lg"></i>', "(✓) | (✗)"),
        (
            "<div role=table><div role=row><b role=rowheader>Tue</b><div role=cell></div>"
            "<div role=cell>17</div></div></div>",
            "Tue | | 17",
        ),
        ("<div role=row>No cell</div><p role=gridcell>No row</p>", "No cell\nNo row"),
    ],
)
def test_a_cell_stays_under_its_heading(markup, expected):
    assert text(markup) == expected


def test_tags_that_are_never_closed_lose_nothing():
    assert text("<div><font>1" * 3000).split() == ["1"] * 3000


WRAPPERS = [
    *(f"<{tag}>{{}}</{tag}>" for tag in ("span", "div", "small", "del", "sup", "sub", "time")),
    *(f"<{tag}>{{}}</{tag}>" for tag in ("aside", "footer", "blockquote", "label", "h3")),
    '<div id="comments" hidden>{}</div>',
    "<ul><li>{}</li></ul>",
    "<dl><dd>{}</dd></dl>",
    "<table><tr><td>{}</td><td></td></tr></table>",
    "<details><summary>{}</summary></details>",
]
markups = st.recursive(
    st.just("<span>#</span>"),
    lambda inner: st.builds(
        str.format, st.sampled_from(WRAPPERS), st.lists(inner, min_size=1, max_size=4).map("".join)
    ),
    max_leaves=12,
)
PLAIN_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)


@settings(max_examples=400)
@given(markups, st.randoms(use_true_random=False))
def test_every_number_survives_any_markup_whole_and_in_order(markup, random):
    numbers = [str(random.randrange(10**6)) for _ in range(markup.count("#"))]
    found = re.findall("[0-9]+|[⁰¹²³⁴-⁹]+|[₀-₉]+", text(markup.replace("#", "{}").format(*numbers)))
    assert [number.translate(PLAIN_DIGITS) for number in found] == numbers


def test_absurd_nesting_is_refused_and_a_long_flat_page_is_not():
    with pytest.raises(JobFailed, match="nested more than 20,000 deep"):
        text("<DIV>x" * 200_000 + "</div>" * 200_000)
    assert text("<div>x</div>" * 21_000).count("x") == 21_000
