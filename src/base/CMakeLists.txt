coldbase_library(base fmt::fmt tl::expected Threads::Threads)
