"""Rules on shell commands."""

import random
import shlex
import subprocess
import sys

import pytest
from support.permissions import bash, policy

from seatrial.core.permissions import is_read_only_command, judge, matches, parse_rule

JOINTS = [" && ", " || ", "; ", " | ", " |& ", " & ", "\n"]


def effect(command, contained=False, **settings):
    return judge(policy(**settings), bash(command, contained=contained)).effect


@pytest.mark.parametrize(
    ("specifier", "allowed", "others"),
    [
        ("npm test", ["npm test", " npm  test ", "npm 'test'"], ["npm test x", "npm tests"]),
        ("ls *", ["ls", "ls -la", "ls $x *.py"], ["lsof", "./ls", "'ls -la'", "$ls"]),
        ("ls:*", ["ls", "ls -la"], ["lsof"]),
        ("ls*", ["ls", "lsof"], ["als"]),
        ("git * main", ["git push origin main"], ["git push origin mainline", "git main"]),
        ("* --version", ["node --version"], ["node x; node --version"]),
        ("*", ["anything at all; and more"], []),
        ("cat a?[bc].txt", ["cat a?[bc].txt"], ["cat axb.txt", "cat a?bxtxt"]),
        (r"rm \*.o", ["rm *.o"], ["rm main.o"]),
        ('git commit -m "a b"', ['git commit -m "a b"'], ["git commit -m a b"]),
        ("make && make test", ["make && make test"], ["make", "make && make test; x"]),
    ],
)
def test_an_allow_rule_fits_what_it_says_and_no_more(specifier, allowed, others):
    found = {each: effect(each, allow=[f"Bash({specifier})"]) for each in allowed + others}
    assert found == dict.fromkeys(allowed, "allow") | dict.fromkeys(others, "ask")


@pytest.mark.parametrize("joint", JOINTS)
def test_a_chain_runs_only_if_each_part_is_allowed(joint):
    allow = ["Bash(ls *)", "Bash(wc *)"]
    assert effect(f"ls src{joint}wc -l", allow=allow) == "allow"
    assert effect(f"ls src{joint}touch x", allow=allow) == "ask"
    assert effect(f"touch x{joint}ls src", allow=allow) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        *("timeout 5 ls", "timeout -s KILL 5 ls", "time ls", "nice -n 5 ls", "nohup ls"),
        *("stdbuf -oL ls", "command ls", "builtin ls", "noglob ls", "ls | xargs ls"),
        *("LANG=C NO_COLOR=1 ls", "ls 2>&1", "ls >/dev/null 2>/dev/null", "ls $(ls) <(ls)"),
        *("(ls; ls)", "bash -c 'ls | ls'", "for f in a b; do ls $f; done", "ls # ; touch x"),
        *("ls 'a; touch x'", "ls \\\n  -l", "ls <<'E'\n$(touch x)\nE", "ls > out/list"),
    ],
)
def test_harmless_wrapping_needs_no_rule_of_its_own(command):
    assert effect(command, allow=["Bash(ls *)", "Edit(out/**)"], deny=["Bash(touch *)"]) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("LD_PRELOAD=x ls", "PATH=. ls", "PATH=.; ls", "export PATH=.; ls", "PATH=. nice ls"),
        *("for PATH in .; do ls; done", "ls $((PATH=1))", "ls ${PATH:=x}", "sudo ls", "env ls"),
        *("ls | xargs -n1 ls", "./timeout 5 ls", "time -o f ls", "ls $(id)", "ls `id`"),
        *("ls > f", "ls >> f", "ls &> f", "ls >& f", "ls >| f", "(ls) > f", "> f", "ls > $f"),
        *("ls > out/../f", "ls > out/$f", "ls <<E > f\nx\nE", "bash -c 'ls > f'", "ls 'open"),
        *("bash --rcfile x -c ls", "ls " + "x" * 10_000, "ls() { id; }; ls", ""),
    ],
    ids=lambda command: command[:30],
)
def test_an_allow_rule_does_not_stretch_to_what_else_a_command_does(command):
    assert effect(command, allow=["Bash(ls *)", "Edit(out/**)"]) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        *(f"echo a{joint}touch x" for joint in JOINTS),
        *("(touch x)", "{ touch x; }", "! touch x", "echo $(touch x)", 'echo "`touch x`"'),
        *("cat <(touch x)", "echo > $(touch x)", "A=$(touch x)", "echo ${a:-`touch x`}"),
        *("echo `echo \\`touch x\\``", "if true; then touch x; fi", "f() { touch x; }"),
        *("case a in a) touch x;; esac", "while true; do touch x; done", "[[ $(touch x) ]]"),
        *("A=1 B=2 touch x", "/usr/bin/touch x", "\\touch x", "'touch' x", 't"ou"ch x'),
        *("tou\\\nch x", ">f touch x", "touch >f x", "timeout -k 1 5 nice -n5 touch x"),
        *("env -i A=1 touch x", "sudo -u me touch x", "exec touch x", "ls | xargs -n 1 touch"),
        *("ls | xargs -I {} touch {}", "find . -exec touch {} +", "find . -exec touch x \\;"),
        *("bash -c 'touch x'", "sh -ec 'true; touch x'", "bash -o pipefail -c 'touch x'"),
        *("bash -c \"sh -c 'touch x'\"", "eval touch x", "trap 'touch x' EXIT"),
        *("cat <<E\n$(touch x)\nE", "cat <<E\n`touch x`\nE", "cat <<-E\n\t$(touch x)\n\tE"),
        *("cat <<E && touch x\na\nE", "cat <<E | touch x\na\nE", "cat <<E\na\nE\ntouch x"),
        *("bash <<'E'\ntouch x\nE", "sh <<< 'touch x'", "touch x; echo " + "a" * 10_000),
    ],
    ids=lambda command: command[:30],
)
def test_one_denied_part_denies_the_lot(command):
    rules = policy("bypassPermissions", allow=["Bash"], deny=["Bash(touch *)"])
    decision = judge(rules, bash(command, contained=True))
    assert (decision.effect, decision.step, decision.rule) == ("deny", "1d", "Bash(touch *)")


@pytest.mark.parametrize(
    "command", ["git -C . push", "git --no-pager -c a=b push", "git >f push", "true | git >f push"]
)
def test_a_denied_subcommand_is_seen_past_options_and_redirections(command):
    assert effect(command, contained=True, deny=["Bash(git push *)"]) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        *("echo 'open", "$program x", "$(echo git) push", "gi? push", "{git,push}", "git $verb"),
        *("git pu{sh,}", "git $'push'", "echo push | xargs git", 'eval "$x"', 'bash -c "$x"'),
        *("echo git push | sh", "source <(echo git push)", "env -S 'git push'", "echo ${x@P}"),
        *("echo \\ #; git push", "echo a\r#; git push", "echo a\n\\git push", "time { git push; }"),
        *("[ a = b || git ]", "a=\\\n git push", "echo ${a:-<(git push)}"),
        *("a=2>&1\\\n- git push", "a=$ git push"),
        "nice " * 20 + "git push",
    ],
    ids=lambda command: command[:30],
)
def test_what_cannot_be_read_is_asked_about_if_a_rule_is_at_stake(command):
    assert effect(command, True, mode="bypassPermissions", deny=["Bash(git push *)"]) != "allow"
    assert effect(command, True, ask=["Bash(git push *)"]) == "ask"
    assert effect(command, True) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        *("git add *.py", 'git commit -m "$(cat note)"', "echo git push", "grep 'git push' a"),
        *("cat > a.py <<'E'\ngit push `x`\nE", "[ -f a ] && echo $((1 + 2))", "bash run.sh $x"),
        *("cd src && python -m pytest -q 2>&1 | tail -5", "python -c 'print(1)\nprint(2)'"),
        *("source .venv/bin/activate && export A=1", "command -v git", "cat <<E\n$HOME $(id)\nE"),
        *("git commit -m \"$(cat <<'E'\nA note\nE\n)\"", "find . -exec grep -l x {} \\;"),
    ],
)
def test_everyday_commands_are_not_held_up_by_a_rule_about_another(command):
    assert effect(command, contained=True, deny=["Bash(git push *)"]) == "allow"


def test_path_rules_see_the_files_that_a_command_names():
    rules = {"contained": True, "deny": ["Read(.env)", "Read(~/.ssh/**)", "Edit(/db/*.sql)"]}
    for command in ["cat .env", "wc < sub/.env", "cat $HOME/.ssh/id", "cd db && echo > a.sql"]:
        assert effect(command, **rules) == "deny", command
    for command in ["echo .env >> .gitignore", "grep .env README", "cp db/a.sql b.sql"]:
        assert effect(command, **rules) == "allow", command


@pytest.mark.parametrize(
    "command",
    [
        *("touch x", "ls; touch x", "ls $(touch x)", "echo a > x", "cat <<E > x\na\nE"),
        *("sed -i s/a/b/ x", "sed -n 'w x' a", "sed -n p -i a", "find . -delete", "find . $x"),
        *("find . -exec rm {} +", "sort -uo x a", "sort --out=x a", "uniq a x", "tee x"),
        *("git commit", "git branch new", "git diff --output=x", "git -c core.pager=x log"),
        *("git stash", "rg --pre x a", "python x.py", "./ls", "PATH=. ls", "ls | xargs rm"),
        *(
            "ls | xargs sort",
            "[ a > x ]",
            "bash -c 'touch x'",
            "date -s 1",
            "printf -v PATH .",
            "ls 'open",
        ),
    ],
)
def test_plan_mode_outranks_an_allow_rule(command):
    rules = policy("plan", allow=["Bash", "Bash(touch *)", "Edit"])
    decision = judge(rules, bash(command, contained=True, read_only=True))
    assert (decision.effect, decision.step) == ("deny", "mode")
    assert "Finish the plan" in decision.reason


@pytest.mark.parametrize(
    "command",
    [
        *("ls -la src | wc -l", "cd src && grep -rn x . 2>/dev/null", "sed -n '1,20p' a"),
        *("find . -name '*.py' | xargs grep x", "git log --oneline -5", "git branch -a"),
        *("cat *.md | sort | uniq -c", "timeout 5 git --no-pager diff", "[ -f a ] && cat a"),
    ],
)
def test_plan_mode_lets_a_command_read(command):
    assert effect(command, contained=True, mode="plan") == "allow"


def test_a_hook_condition_fits_any_part_and_whatever_is_in_doubt():
    rule = parse_rule("Bash(git push *)", "allow", "hooks")
    commands = ["ls && A=1 git push", "git $verb", "git status"]
    assert [matches(rule, bash(each), policy()) for each in commands] == [True, True, False]


def test_the_parser_is_not_loaded_for_a_contained_call_without_rules():
    program = (
        "import sys; from seatrial.core.permissions import *;"
        "act = Act('Bash', {}, command='make > log', contained=True);"
        "print(judge(Policy((), 'default', '/w', '/h'), act).step, 'tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "2c False\n"


NESTINGS = [
    *("( {} )", "{{ {}\n}}", "echo $( {}\n)", 'echo "$( {}\n)"', "echo `{}`", "true && {}"),
    *("{} | cat", "echo a\n{}", "cat <<E\n$( {}\n)\nE", "cat <<-F\n\t`{}`\n\tF", "A=1 {}"),
    *("echo ${{a:-$( {}\n)}}", "if true; then {}\nfi", "time {}", "nice {}", "echo a #\n{}"),
    *("echo a\\\n; {}", "echo '#'; {}", "{} 2>&1", "! {}", "cat <<'G'\na\nG\n{}", "echo {}"),
]


@pytest.mark.parametrize("seed", range(4))
def test_nothing_that_bash_finds_to_run_gets_past_a_rule(seed, work):
    rng, ran = random.Random(seed), 0
    for index in range(40):
        command = rng.choice(["touch", "\\touch", "'tou'ch", "tou\\\nch"]) + f" x{index}"
        for _ in range(rng.randint(1, 3)):
            if rng.random() < 0.15:
                command = f"{rng.choice(['bash -c', 'eval'])} {shlex.quote(command)}"
            else:
                command = rng.choice(NESTINGS).format(command)
        subprocess.run(["bash", "-c", command], cwd=work, input=b"", capture_output=True)
        if (work / f"x{index}").exists():
            ran += 1
            assert effect(command, contained=True, deny=["Bash(touch *)"]) != "allow", command
            assert effect(command, allow=["Bash(echo *)", "Bash(cat *)"]) != "allow", command
            assert not is_read_only_command(command), command
    assert ran > 10
