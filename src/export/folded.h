// folded.h: the folded export holds one measure, so device time is a variant of it.
#pragma once
#include "export/exporter.h"

extern const struct exporter folded_exporter, folded_device_exporter;
