"""Send PrefEval's requests as chat messages, and see whether the stated preference comes back.

python benchmarks/score_preferences.py DATA WORK
"""

import sys
from pathlib import Path
from statistics import mean

from cases import Workshop
from measuring import row

if __name__ == "__main__":
    helped, needless = [], []
    for memory, case, is_turn in Workshop(*map(Path, sys.argv[1:])).haystacks("prefeval"):
        for each in case["prompts"]:
            context = memory.context(each["prompt"], now=case["now"])
            if each["evidence"]:
                helped.append(
                    any(is_turn(x)(hit) for x in each["evidence"] for hit in context.hits)
                )
            else:
                needless.append(len(context.text))
    row("Helped", len(helped), f"{mean(helped):.3f}")
    row("Characters when nothing is needed", len(needless), f"{mean(needless):.0f}")
