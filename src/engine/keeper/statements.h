// What a history replica does with each of its primary's statements. docs/history.md has the list.
#pragma once

namespace coldbase::engine {

// Call once, as the server starts.
void KeepHistory();

}  // namespace coldbase::engine
