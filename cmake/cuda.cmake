# `lanewise doctor` and the agent look for libcupti with the same code.
target_sources(lanewise-agent PRIVATE src/cupti/search.c)
