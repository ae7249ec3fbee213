// The small files beside the store: torn writes, files of earlier releases, and reserved space.
#include "base/durable_file.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>

#include "store/scratch_directory.h"
#include "support/result_matchers.h"

namespace coldbase::store {
namespace {

class DurableFileTest : public testing::Test {
 protected:
  DurableFileTest() { std::filesystem::create_directories(directory_.path()); }

  // Copy 0 starts in the file's first page, and copy 1 in its second.
  void Tear(int copy) const {
    std::fstream file(path_, std::ios::in | std::ios::out | std::ios::binary);
    file.seekp((copy * 4096) + 24).put('!');
  }

  std::int64_t AllocatedBytes() const {
    struct stat status{};
    EXPECT_EQ(stat(path_.c_str(), &status), 0);
    return status.st_blocks * S_BLKSIZE;
  }

  const ScratchDirectory directory_;
  const std::filesystem::path path_ = directory_.path() / "state";
};

TEST_F(DurableFileTest, GivesBackContentsOfAnySize) {
  EXPECT_EQ(Must(ReadWholeFile(path_)), std::nullopt);
  for (const std::size_t size : {5, 0, 4072, 4073, 200'000, 8168, 1}) {
    std::string contents;
    while (contents.size() < size) contents += std::to_string(contents.size() + size);
    contents.resize(size);
    Must(ReplaceFile(path_, contents));
    EXPECT_EQ(Must(ReadWholeFile(path_)), contents);
  }
}

TEST_F(DurableFileTest, SurvivesOneTornCopyAndReportsTwo) {
  for (const int copy : {0, 1}) {
    Must(ReplaceFile(path_, "older"));
    Must(ReplaceFile(path_, "newer"));
    Tear(copy);
    EXPECT_EQ(Must(ReadWholeFile(path_)), "newer");
  }
  Tear(0);
  EXPECT_TRUE(FailsWith(ReadWholeFile(path_), ErrorCode::kCorrupt));
}

TEST_F(DurableFileTest, KeepsTheOldContentsIfOnlyOneCopyFits) {
  Must(ReplaceFile(path_, "older"));
  Tear(0);  // So that copy 0, which ends earlier in the file, is written first.
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit without_last_page{rlim_t{97} * 4096, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &without_last_page), 0);
  const Status replaced = ReplaceFile(path_, std::string(200'000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(FailsWith(replaced, ErrorCode::kRefused));
  EXPECT_TRUE(Must(ReadWholeFile(path_)) == "older");
}

TEST_F(DurableFileTest, TakesOverAPlainFile) {
  Must(ReplacePlainFile(path_, "plain"));
  EXPECT_EQ(std::filesystem::file_size(path_), 5);
  EXPECT_EQ(Must(ReadWholeFile(path_)), "plain");
  Must(ReserveFileSpace(path_, 100));
  EXPECT_EQ(Must(ReadWholeFile(path_)), "plain");
  Must(ReplaceFile(path_, "next"));
  EXPECT_EQ(Must(ReadWholeFile(path_)), "next");
}

TEST_F(DurableFileTest, AllocatesBothCopiesAhead) {
  Must(ReplaceFile(path_, "small"));
  EXPECT_GE(AllocatedBytes(), 2 * 60 * 1024);
  Must(ReserveFileSpace(path_, 500'000));
  Must(ReplaceFile(path_, "tiny"));
  EXPECT_GE(AllocatedBytes(), 2 * 500'000);
}

}  // namespace
}  // namespace coldbase::store
