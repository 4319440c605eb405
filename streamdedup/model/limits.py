"""What is refused, and where reading stops. docs/inputs.md lists these for users."""

MEGABYTE = 1024 * 1024

ARTICLE_BYTES = 8 * MEGABYTE
# This is for a file that has to be parsed whole: a JSON array, a feed, a table or a scan.
DOCUMENT_BYTES = 256 * MEGABYTE
# This is for a list of licensees or of rulings.
LIST_BYTES = 32 * MEGABYTE
KAFKA_BATCH_BYTES = 64 * MEGABYTE
# A poll ends with the record that reaches this.
KAFKA_POLL_BYTES = 2 * MEGABYTE
# This takes its place while a broker enforces a quota on the worker's output.
KAFKA_THROTTLED_BYTES = MEGABYTE // 8
REQUEST_BYTES = 32 * MEGABYTE
# A request or a Kafka record may hold so many articles.
REQUEST_ARTICLES = 5_000
UPLOAD_SECONDS = 120
# A file with this many bad records in a row is not what it was taken for.
REFUSALS_IN_A_ROW = 10_000
BLANK_LINES_IN_A_ROW = 1_000_000
# This is for an id, a source, a URL or a date, which are stored and echoed.
LABEL_CHARACTERS = 4096
# This is for an editor's note on a correction.
NOTE_CHARACTERS = 2000
JSON_DEPTH = 64
# inputs/decoding.py foretells the memory that parsing takes. A document may take this much, and a
# file may instead take so many times its size on disk.
MEMORY = 350 * MEGABYTE
MEMORY_PER_STORED_BYTE = 200
# Of that, its tags, values or rows may take this much, and so much more for each unzipped byte.
MEMORY_FOR_PARTS = 32 * MEGABYTE
MEMORY_FOR_PARTS_PER_BYTE = 16
IMAGE_PIXELS = 50_000_000
XML_DEPTH = 256
RECORD_FIELDS = 10_000
# A user's patterns may take this long on an article.
RULE_SECONDS = 0.25

HTML_DEPTH = 512
HTML_TAGS = 50_000
HTML_ATTRIBUTES = 2_000
HTML_NAMES = 5_000
# The extractor's time follows the sum of all elements' depths, so few may lie deep.
HTML_DEEP = 64
HTML_DEEP_ELEMENTS = 5_000
FEED_BYTES = 32 * MEGABYTE
FEED_SECONDS = 30
FEED_REDIRECTS = 5
FEEDS = 50_000
OPML_DEPTH = 5
