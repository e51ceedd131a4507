"""One agent in each framework, whose model follows a script.

A script is a list of turns, and a turn a list of `[call id, tool, arguments]`. After the last turn
the model answers with a JSON list of what its tools returned. Each module has `scripted(turns)`,
the model, and `run(url, token, folder, turns)`, which starts a run or resumes the one stored in the
folder. It returns that list, or None if the run is paused.
"""
