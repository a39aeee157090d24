"""The languages that documentation and papers are written in, each with its usual boilerplate."""

import re

import pytest

from coherence.readers import Unreadable, read_texts
from coherence.readers.text import blocks

PROSE = [
    "The pump lifts water from the old well.",
    "Its flow is 2α in summer, as the manual says.",
    "Prime it first.",
    "The tank holds a week of water.",
]
FILES = {
    "mkdocs.md": """# Pumps {#pumps}
[TOC]

The pump lifts water from the *old* well. :material-water:

!!! warning "Mind this."

    Its flow is $2\\alpha$ in summer, as the [manual](m.md){ target=_blank } says.

    ??? tip
        - [x] Prime it first.

=== "Linux"

    ```sh
    pump --start.
    ```

    The tank holds a week of water.

--8<-- "more.md"
*[GPM]: Gallons a minute.
""",
    "hugo.md": """+++
title = "Not prose."
+++
# Pumps
{{< figure src="a.jpg"
    caption="A pump." >}}
The {{ site.data.pump }} lifts water from the [old well]({{< ref "well.md" >}}).
{: .lead}

{% highlight sh %}
pump --start.

pump --stop.
{% endhighlight %}

{{% notice tip %}}
Its flow is \\(2\\alpha\\) in summer{% if a %}, as the manual says{% endif %}.
{{% /notice %}}

> [!NOTE]
> Prime it first.

The [[Water tank|tank]] holds a week of water.
""",
    "a.mdx": """import Tabs from '@theme/Tabs';
export const meta = {
  title: 'Not prose.',

};

# Pumps

The pump lifts water from the <Term id={{ a: "b > c" }}>old well</Term>. {/* A remark. */}

:::tip[Mind this.]
Its flow is $2\\alpha$ in summer, as the {meta.manual} says {note()}.
:::

<Tabs
  values={[{ label: 'One.' }]}>
    <TabItem value="a">
        Prime it first.
    </TabItem>
</Tabs>

<Note>The tank holds a week of water.</Note>
""",
    "a.qmd": """---
title: Not prose.
---
# Pumps {.unnumbered}

```{r setup}
#| echo: false
```

The pump lifts water from the [old]{.smallcaps} well [see @abe, p. 3; @ruiz].

::: {.callout-note}
Its flow is $2\\alpha$ in summer,^[It is [less] in May.] as the manual says.
:::

$$
q = 2.
$$ {#eq-flow}

Prime it first.

| a |
|---|
| b |

: A table. {#tbl-a}

\\newpage

The tank holds a week of water.
""",
    "myst.md": """(pumps)=
# Pumps

% A remark.

The pump lifts water from the {ref}`old well <well>` {cite:p}`abe`.

````{admonition} Mind this.
:class: tip

Its flow is {math}`2\\alpha` in summer, as the manual says.

```{note}
Prime it first.
```
````

:::{figure} a.png
A pump.
:::

:::{note}
:name: tank
The tank holds a week of water.
:::
""",
    "a.rst": """.. _pumps:

=====
Pumps
=====

:Author: Not prose.

.. toctree::

   more

The pump lifts water from the :ref:`old well <well>` [1]_.

.. note:: Its flow is :math:`2\\alpha` in *summer*,
   as the `manual <m.html>`_ says.

.. include:: more.txt

.. code-block:: sh

   pump --start.

- oil
- Prime ``it`` first.

.. figure:: a.png

   A pump.

.. versionadded:: 2.0
\tThe tank_ holds a **week** of water.

.. [1] A note.
""",
    "a.adoc": """= Pumps
An Author <a@b.c>
:toc:

// A remark.
[.lead]
The pump lifts water from the <<well,old well>>.footnote:[A [short] note.]

NOTE: Its flow is stem:[2\\alpha] in _summer_,
as the https://a.b/m[manual^] says.

.A listing.
[source,sh]
----
pump --start.

pump --stop.
----
<1> A remark.

* oil
* Prime `it` first.

image::a.png[A pump.]

|===
| A cell.
|===

====
The tank holds a *week* of water.
====
""",
    "a.org": """#+TITLE: Not prose.
* TODO Pumps :farm:
  :PROPERTIES:
  :ID: 1
  :END:
# A remark.
The pump lifts water from the [[file:well.org][old well]].[fn:1]

#+begin_quote
Its flow is $2\\alpha$ in /summer/,
as the manual says.
#+end_quote
#+BEGIN_SRC sh
pump --start.
#+END_SRC
- oil
- [X] Prime =it= first.

| A cell. |
The tank holds a *week* of water.

[fn:1] A note.
""",
    "a.tex": r"""\documentclass{article}
\newcommand{\store}{tank}
\begin{document}
\section*{Pumps}\label{sec:pumps}
The pump lifts % A remark.
water from the \emph{old} well~\citep[p.~3]{abe}.\footnote{A note.} % Another.

Its flow is $2\alpha$ in summer,
\begin{equation} q = 2, \end{equation}
as the \href{a%20b}{manual} says.
\begin{figure}[t]\caption{A pump.}\end{figure}
\begin{verbatim}
pump { --start.
\end{verbatim}
\begin{itemize}[nosep]
\item oil
\item[a)] Prime \verb|it| first.
\end{itemize}
\iffalse Not prose. \fi
The \store{} holds a {\bf week} of water.
\begin{thebibliography}{9}\bibitem{abe} A book.\end{thebibliography}
\end{document}
Not prose.
""",
    "a.html": """<body class="has-sidebar"><main><article class="post tag-social"><h1>Pumps</h1>
<div class="postMeta"><p>By a writer.</p></div><span>3 May</span>
<p>The pump lifts water from the old well.<sup>1,2</sup></p>
<div class="ad-wrapper"><p>Buy a pump today.</p></div><p>Story continues below advertisement</p>
<section id="related-work"><h2>Related work</h2>
<p>Its flow is <span class="mwe-math-element"><span style="display: none"><math><semantics><mrow><mn>2</mn>
<mi>α</mi></mrow><annotation>2\\alpha</annotation></semantics></math></span><img aria-hidden="true"></span>
in summer,</p><div class="math">\\[q = 2\\]</div><p>as the manual says.</p></section>
<p>Read more: <a href="b">Ten pumps that you should know</a></p>
<div class="admonition"><p class="admonition-title">Note</p><p>Prime it first.</p></div>
<p>The tank holds a week of water.</p><div class="social-share"><p>Tell your friends.</p></div>
<section id="commentList"><p>"""
    + "My uncle had one. " * 200
    + "</p></section></article><article><h2>Wells</h2><p>A teaser.</p></article></main>",
}


def prose(path):
    [text] = read_texts([path])
    return [block.text for block in blocks(text.content)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_the_prose_is_read_with_its_lines(write, name, line_end):
    path = write(name, FILES[name].replace("\n", line_end))
    assert prose(path) == PROSE[:2] + ["oil"] * (" oil\n" in FILES[name]) + PROSE[2:]
    [text] = read_texts([path])
    assert text.headings[0][:2] == (0, "Pumps")
    lines = FILES[name].split("\n")
    for word in re.finditer(r"\b(?:The|Its|Prime|water|summer|manual|first|well|week)\b", text.content):
        line, column, _, end_column, _ = text.place(*word.span())
        assert lines[line - 1][column - 1 : end_column - 1] == word[0]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.md",
            "It costs $5, or $6 with `{{ tax }}` \\(often\\).",
            "It costs $5, or $6 with {{ tax }} (often).",
        ),
        ("a.md", "import duties rose at 10:30: [a] fell.", "import duties rose at 10:30: [a] fell."),
        ("a.md", "Ask\n{{ page.owner }}\nfirst.", "Ask owner first."),
        (
            "a.html",
            "<p>It is 10<sup>3</sup> m<sup>2</sup> on the 1<sup>st</sup>.",
            "It is 10^3 m^2 on the 1st.",
        ),
        ("a.html", "<p>Let \\(x^2\\) be <script type='math/tex'>\\pi</script>.", "Let x^2 be π."),
        ("a.html", "<p>Let <math><msup><mi>x</mi><mn>2</mn></msup></math> be.", "Let x^2 be."),
        ("a.html", "<table><tr><td>Home<p>Run it like this:</table>", "Run it like this:"),
        ("a.html", "<div class=comment><p>A thread is all there is.</div>", "A thread is all there is."),
        (
            "a.tex",
            r"\citet{Abe} saw \ours{} in a caf\'e \cite{a}, \cite{b}; see \cref{fig:a}, 5\%. \vskip 2em",
            "Abe saw ours in a café; see Figure 1, 5%.",
        ),
        ("a.tex", r"\cite{a} saw it, as in~\cite{b}, twice \cite{c}.", "[1] saw it, as in [1], twice."),
        ("a.tex", "\\seclabel{a}We use\n\\label{b}\nit with \\Ours, too.", "We use it with Ours, too."),
        ("a.tex", r"See \code{a$b}, \lstinline|c$d| and \emph{$e$} for $5.", "See a$b, c$d and e for $5."),
        ("a.tex", r"\def\y{{\bm{y_{0}}}} Let $\y$ be $\other$.", "Let y_0 be other."),
        ("a.tex", "\\begin{mycode}\n\\begin{document}$\n\\end{mycode}\nIt is $w$.", "It is w."),
        ("a.adoc", "NAME\n----\nIt is ``wet''{wj}footnote:[A.].\n\nMORE\n----\n", "It is wet."),
        ("a.adoc", "Run it like this\n-----\npump\n-----\n", "Run it like this"),
        ("a.adoc", "a. It is wet.", "It is wet."),
        ("a.org", "See [[*Old wells]].", "See Old wells."),
        ("a.md", "> \\[!TIP]\n> It is wet.", "It is wet."),
        ("a.rst", "See pumps_.\n\n.. _pumps: https://example.org\n__ a@example.org\n", "See pumps."),
        ("a.rst", ".. pump:: a\n\n  It is very wet.\n\n.. graph::\n\n  A -> b;\n", "It is very wet."),
        ("a.rst", "Run this::\n\n  pump\n", "Run this:"),
        ("a.rst", "It is wet\xa0[1]_.", "It is wet."),
        ("a.rst.txt", "It is *wet*.", "It is wet."),
        ("README", "# Pumps\n\nIt is *wet*.", "It is wet."),
        ("paper", "% A remark.\n\\documentclass{a}\\begin{document}Wet.", "Wet."),
    ],
)
def test_single_lines(write, name, text, expected):
    assert prose(write(name, text)) == [expected]


@pytest.mark.parametrize(
    ("kind", "comment"),
    [("rst", ".. @"), ("tex", "% @"), ("adoc", "// @"), ("org", "# @"), ("mdx", "{/* @ */}")],
)
def test_each_language_can_ignore_text_with_its_own_comments(write, kind, comment):
    comments = (comment.replace("@", f"coherence{word}") for word in ("-ignore", " off", " on"))
    text = "Go.|{}|Go.|Go.|{}|Go.|{}|Go.".format(*comments)
    [passage] = read_texts([write(f"a.{kind}", text.replace("|", "\n\n"))])
    assert [passage.ignored(start) for start in range(0, 25, 5)] == [False, True, False, True, False]


def test_no_other_file_is_opened(write):
    other = write("other.txt", "Private.")
    for name, line in (
        ("a.rst", f".. include:: {other}"),
        ("a.tex", f"\\input{{{other}}} $\\input{{{other}}}$"),
    ):
        assert prose(write(name, f"Wet.\n\n{line}\n")) == ["Wet."]


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("a.typ", "= Pumps\n", "Typst"),
        ("a.ipynb", '{"cells": []}', "Jupyter"),
        ("a.wiki", "'''Wet.'''", "wiki markup"),
        ("a.data", '<?xml version="1.0"?><a/>', "XML"),
        ("pump.1", ".TH PUMP 1", "roff"),
        ("a.tex", "\\starttext Wet.", "ConTeXt"),
    ],
)
def test_markup_that_is_not_read_is_refused_by_name(write, name, text, language):
    [refusal] = read_texts([write(name, text)])
    assert isinstance(refusal, Unreadable)
    assert language in refusal.reason
