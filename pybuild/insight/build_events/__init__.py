"""A build in Bazel's Build Event Protocol, as lines of JSON.

stream        follows one command from its start to its exit code
command_line  its flags, and the secrets that they hold
outline       what analysis adds about the requested targets; it is stored with the analysis
targets       their events, and those of failed actions
files         outputs, as named sets
tests         results and summaries
writer        keeps the graph of events sound, and spells values as protobuf's JSON does
"""
