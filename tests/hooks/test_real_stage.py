"""Hooks beside the sandbox, on a stage that a run would make."""

import asyncio

from seatrial.hooks import HookEvent
from seatrial.sandbox import choose_sandbox
from seatrial.store.blobs import FileBlobs
from seatrial.workspace.judge import Judge
from seatrial.workspace.site import Layout, Site


def test_a_projects_formatter_changes_the_revision_and_nothing_else(project, each_backend):
    project.write("a.txt", "old")
    project.write("node_modules/.bin/tidy", '#!/bin/sh\nsed -i s/new/tidy/ "$1"')
    project.write("format.sh", "./node_modules/.bin/tidy a.txt")
    hooks = project.hooks("PostToolUse", "sh format.sh")

    async def run():
        layout = Layout(workspace=project.workspace, judge=Judge(project.workspace, None))
        blobs = FileBlobs(project.top / "blobs")
        site = Site(layout, project.top / "scratch", blobs, await choose_sandbox())
        await site.fill()
        runner = project.runner(hooks, stage=site.stage.root, exposed=site.stage.exposed)
        await site.shell.run("echo new > a.txt", 30)
        assert (await runner.fire(HookEvent.POST_TOOL_USE, {})).errors == ()
        assert site.stage.settle() == {}
        assert [change.path for change in site.stage.changes] == ["a.txt"]
        done = await site.shell.run("cat a.txt; ls node_modules/.bin; git diff --name-only", 30)
        site.close(keep=False)
        return done.output

    assert asyncio.run(run()).split() == ["tidy", "tidy", "a.txt"]
    assert (project.workspace / "a.txt").read_text() == "old"
    assert (project.workspace / "node_modules/.bin/tidy").exists()
