"""Runs Verovio in a process of its own, since some input makes it abort. Jobs and results are JSON."""

import json
import sys

import verovio

if __name__ == "__main__":
    verovio.enableLog(verovio.LOG_OFF)
    results = []
    for job in json.load(sys.stdin.buffer):
        toolkit = verovio.toolkit()
        toolkit.setOptions(job["options"])
        if not toolkit.loadData(job["score"]) or not toolkit.getPageCount():
            sys.exit("it holds nothing to engrave")
        pages = range(1, toolkit.getPageCount() + 1)
        results.append([toolkit.getMEI()] if job["mei"] else [toolkit.renderToSVG(page) for page in pages])
    json.dump(results, sys.stdout)
