"""Text that would act on a page, a comment, a terminal or a CI log if it were not kept inert."""

from markdown_it import MarkdownIt

HOSTILE = (
    "@octo/team fixes #123 </details></pre></script><script>document.title='hacked'</script> a|b \\| ``` `x` "
    "![i](http://127.0.0.1:1/i.png) <img src=x onerror=alert(1)> <!-- pitbird --> \x1b[2J\x07 [bold]x[/] ##[error]y\n\n"
    "::error::boom\n  ::stop-commands::x\n# Heading\n]]>"
)
HOSTILE_ID = "@octo|#1 `<b>x</b>` [a](b)"


def rendered(markdown):
    return MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"]).render(markdown)


def commands_in(log):
    """The lines that GitHub's runner would take for workflow commands."""
    return [line for line in log.splitlines() if line.lstrip().startswith("::") or "##[" in line]
