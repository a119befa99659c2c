"""The one deep Q-network: many seeds in step, on any `Task`. `qdepth.agents` has the tasks."""
