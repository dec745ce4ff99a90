"""The LaTeX commands and Unicode signs that are understood, by what they mean."""

import re


def _commands(names: str) -> set[str]:
    return {f"\\{name}" for name in names.split()}


def _spellings(kind: str, text: str, names: str, signs: str = "") -> dict[str, tuple[str, str]]:
    return dict.fromkeys([*_commands(names), *signs.split()], (kind, text))


_GREEK_NAMES = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi "
    "pi rho sigma tau upsilon phi varphi chi psi omega "
    "Gamma Delta Theta Lambda Xi Sigma Phi Psi Omega ell partial infty"
)
LETTERS = dict(zip(_GREEK_NAMES.split(), "αβγδεεζηθθικλμνξπρστυφφχψωΓΔΘΛΞΣΦΨΩl∂∞", strict=True))

# Words that mean the same bare, after a backslash and inside \text or \operatorname.
WORDS = {
    **{name: ("OPERATOR", name) for name in ("log", "exp", "det", "argmin", "argmax")},
    **{name: ("OPERATOR", name) for name in ("sigmoid", "softmax", "tanh", "diag")},
    **{name: ("LETTER", name) for name in ("inv", "pinv", "solve", "eye")},
    **dict.fromkeys(("min", "minimize", "minimise"), ("OPERATOR", "argmin")),
    **dict.fromkeys(("max", "maximize", "maximise"), ("OPERATOR", "argmax")),
    **dict.fromkeys(("tr", "trace"), ("OPERATOR", "trace")),
    **dict.fromkeys(("const", "constant", "constants", "cst", "cte"), ("LETTER", "const")),
    **dict.fromkeys(("常数", "常數", "定数", "상수"), ("LETTER", "const")),
    "var": ("LETTER", "Var"),
    "cov": ("LETTER", "Cov"),
    "pr": ("LETTER", "P"),
    "ln": ("OPERATOR", "log"),
    "id": ("LETTER", "I"),
    "normal": ("LETTER", "𝒩"),
}

# The kind of token and its text. The kinds in the grammar come first, then those of a chain.
TOKENS = {
    **{f"\\{name}": ("LETTER", letter) for name, letter in LETTERS.items()},
    **{f"\\{word}": token for word, token in WORDS.items()},
    **_spellings("LETTER", "∂", "", "∂"),
    **_spellings("LETTER", "Var", "Var"),
    **_spellings("LETTER", "Cov", "Cov"),
    **_spellings("LETTER", "P", "Pr"),
    **_spellings("LETTER", "E", "E"),
    **_spellings("LETTER", "⊤", "top intercal T transpose", "⊤ ⊺"),
    **_spellings("LETTER", "†", "dagger dag", "†"),
    **_spellings("LETTER", "⋆", "star", "⋆"),
    **_spellings("LETTER", "…", "dots ldots cdots dotsb dotsc", "… ⋯ ... ?"),
    **_spellings("PRIME", "'", "prime", "' ′ ’"),
    **_spellings("SIGN", "+", "", "+"),
    **_spellings("SIGN", "-", "", "- − – —"),
    **_spellings("TIMES", "·", "cdot cdotp bullet", "· ⋅ ∙ •"),
    **_spellings("TIMES", "*", "times ast *", "* × ∗ @"),
    **_spellings("TIMES", "⊙", "odot circ", "⊙ ∘"),
    **_spellings("SLASH", "/", "div slash", "/ ÷ ∕ ⁄"),
    **_spellings("OPERATOR", "sum", "sum", "∑"),
    **_spellings("OPERATOR", "prod", "prod Pi", "∏ Π"),
    **_spellings("OPERATOR", "trace", "Tr"),
    **_spellings("OPERATOR", "gradient", "nabla", "∇"),
    **_spellings("OPEN", "(", "lparen", "("),
    **_spellings("CLOSE", "(", "rparen", ")"),
    **_spellings("OPEN", "[", "lbrack", "["),
    **_spellings("CLOSE", "[", "rbrack", "]"),
    **_spellings("OPEN", "\\{", "{ lbrace"),
    **_spellings("CLOSE", "\\{", "} rbrace"),
    **_spellings("OPEN", "⟨", "langle", "⟨ 〈"),
    **_spellings("CLOSE", "⟨", "rangle", "⟩ 〉"),
    **_spellings("SEPARATOR", ",", "", ","),
    **_spellings("SEPARATOR", "|", "mid", "; ∣"),
    **_spellings("SEPARATOR", ":", "colon", ":"),
    **_spellings("RELATION", "=", "equiv approx simeq cong doteq triangleq", "= := =: ≡ ≈ ≃ ≜"),
    **_spellings("RELATION", "=", "coloneqq eqqcolon coloneq defeq", "== ≔"),
    **_spellings("RELATION", "∝", "propto varpropto", "∝"),
    **_spellings("CONDITION", "≤", "le leq leqslant", "≤"),
    **_spellings("CONDITION", "∈", "in", "∈"),
    **_spellings("CONDITION", "<", "lt", "<"),
    **_spellings("CONDITION", ">", "gt", ">"),
    **_spellings("CONDITION", "~", "ge geq geqslant sim forall succ succeq", "≥ ∼ ∀ ≻"),
    **_spellings("CONDITION", "≠", "ne neq not", "≠ !="),
    **_spellings("CONDITION", "⊥", "perp bot indep", "⊥ ⟂ ⫫"),
    **_spellings("BAR", "|", "vert lvert rvert", "|"),
    **_spellings("BAR", "‖", "| Vert lVert rVert parallel", "‖ ∥"),
    **_spellings("IMPLIES", "", "Rightarrow Longrightarrow implies therefore", "⇒ ⟹ ∴ =>"),
    **_spellings("IMPLIES", "", "iff Leftrightarrow Longleftrightarrow", "⇔ ⟺ <=>"),
    **_spellings("IMPLIES", "", "to rightarrow longrightarrow leadsto", "→ ->"),
    **_spellings("PROSE", "because", "because", "∵"),
    **_spellings("ROW", "", "\\ newline cr"),
    **_spellings("GAP", "", "quad qquad hfill"),
    **_spellings("COLUMN", "", "", "&"),
    **_spellings("STOP", ".", "", "."),
}

SIZES = _commands("left right middle") | {
    f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
}
IGNORED = {"~", "\\ ", "\\\n", "\\", "$"} | _commands(
    ", ; : ! > space thinspace enspace medspace thickspace negthinspace displaystyle textstyle "
    "scriptstyle limits nolimits nonumber notag rm bf it sf cal small large Large "
    "square blacksquare checkmark qed Box strut mathstrut LARGE huge Huge normalsize hline"
)
IGNORED_WITH_ARGUMENT = _commands(
    "label color phantom hphantom vphantom hspace vspace mspace require"
)
STRUCK = _commands("cancel bcancel xcancel sout")
FONTS = _commands(
    "mathbf boldsymbol bm pmb bold symbf vec overrightarrow underline mathbb mathds mathbbm Bbb "
    "mathcal mathscr boxed fbox mathop mathrel mathbin mathord smash"
)
UPRIGHT_FONTS = _commands("mathrm mathit mathsf mathtt operatorname")
TEXT_FONTS = _commands("text textrm textbf textit textsf texttt textnormal textup mbox hbox")
FRACTIONS = _commands("frac dfrac tfrac cfrac nicefrac sfrac")
# Each is kept as the combining character that follows its letter.
ACCENTS = {
    **dict.fromkeys(("\\widehat", "\\hat"), "\u0302"),
    **dict.fromkeys(("\\widetilde", "\\tilde"), "\u0303"),
    **dict.fromkeys(("\\overline", "\\bar"), "\u0304"),
}
ACCENT_COMMANDS = {mark: command for command, mark in ACCENTS.items()}
NUMBERS = {"π": "3.141592653589793", "e": "2.718281828459045"}
LAYOUTS = re.compile(
    r"(equation|align|aligned|alignat|alignedat|flalign|gather|gathered|split|multline|eqnarray"
    r"|displaymath|math|array)\*?"
)

# Prose that stands for a constant, that starts the next statement, and that starts a side remark.
CONSTANT = re.compile(
    r"(?!.*\b(non|not)\W*const).*\b[ck]onst|.*\bindep|.*(\bnot|n't) (depend|involv|contain)"
    r"|.*\b(without|free of)\b",
    re.IGNORECASE,
)
THEN = re.compile(r"\W*(so|hence|thus|therefore|then|gives|giving|and|or|i\.e)\b", re.IGNORECASE)
ASIDE = re.compile(
    r"\W*((and|but|now|also) (?!for\b))?"
    r"(where|with|for|since|as|because|using|if|when|by|let|define|recall|note)\b",
    re.IGNORECASE,
)
# Prose, just after a formula, that goes on with it.
ARITHMETIC = re.compile(r"\s*(plus|minus|times|(divided|multiplied) by|squared|transposed)\b")
# Prose, just before a formula, that offers it in place of the last one or as a part of that.
RIVAL = re.compile(r"\b(or(\W+\w+){0,2}|plus|minus|times|divided by)\W*$", re.IGNORECASE)
DENIAL = re.compile(r"(\bnot|n't|\bnever|\brather than)(\W+(be|true|that|just|equal|to))*\W*$")
