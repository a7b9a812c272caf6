"""The stated size limits."""

MAX_BODY_BYTES = 64 * 2**20
# A request of the largest size, with room for the downscaled copies of its images.
MAX_GRPC_BYTES = 96 * 2**20
# Objects, lists, strings and the rest in one JSON body, those of ignored fields too.
MAX_BODY_VALUES = 500_000
# In all the fields of a JSON body that are neither a message's text nor an image.
MAX_OTHER_CHARACTERS = 1_000_000
# A longer message is taken to fit no window. It can still be stored.
MAX_SHOWN_CHARACTERS = 4_000_000
# Of a question that is still being typed, no more is read ahead.
DRAFT_CHARACTERS = 100_000
MAX_FILE_BYTES = 100 * 2**20
MAX_IMAGES = 8
MAX_IMAGE_PIXELS = 64_000_000
MAX_HISTORY_MESSAGES = 10_000
# The deadline of a streaming call: a wait in the queue and the longest reply, on a slow machine.
MAX_STREAM_SECONDS = 3 * 3600
