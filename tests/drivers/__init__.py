"""Programs that test Coldbase for minutes or hours, each started by a script in scripts/.

pytest collects nothing here, but the tests import parts of these programs for short runs.
"""
