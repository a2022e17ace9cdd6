// tensorflow.c: the dialect of TensorFlow's timelines, with the launches that DeepRec adds.
#include "import/chrome/reader.h"

const struct category tensorflow_categories[] = {{0}};

void tensorflow_finish(struct chrome_reader *reader)
{
    (void)reader;
}
