from cardioseg.cli import run

run()
