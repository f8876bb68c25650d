#include "support/support.hpp"

#include <cstdlib>

#include "bayesdyn/linalg/dense.hpp"
#include "bayesdyn/parallel/session.hpp"

namespace bayesdyn::test {
namespace {

const Comm* all_ranks = nullptr;

// Ranks other than the first print their failures and nothing else.
class FailurePrinter : public ::testing::EmptyTestEventListener {
  void OnTestPartResult(const ::testing::TestPartResult& result) override {
    if (!result.failed()) return;
    fmt::print(stderr, "rank {}: {}:{}: {}\n", world().rank(),
               result.file_name() != nullptr ? result.file_name() : "", result.line_number(),
               result.summary());
  }
};

}  // namespace

const Comm& world() { return *all_ranks; }

std::optional<std::filesystem::path> reference_file(const std::string& name) {
  const char* folder = std::getenv("BAYESDYN_DATA");
  if (folder == nullptr || !std::filesystem::exists(std::filesystem::path(folder) / name))
    return {};
  return std::filesystem::path(folder) / name;
}

std::string input_error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "bayesdyn-test-XXXXXX";
  if (world().is_root() && mkdtemp(name.data()) == nullptr) world().abort(1);
  world().broadcast(name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  world().barrier();
  std::error_code ignored;
  if (world().is_root()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace bayesdyn::test

int main(int argc, char** argv) {
  using namespace bayesdyn;
  const MpiSession session(argc, argv);
  test::all_ranks = &session.world();
  set_blas_threads(1);
  ::testing::InitGoogleMock(&argc, argv);
  if (!session.world().is_root()) {
    auto& listeners = ::testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new test::FailurePrinter);
  }
  return session.world().any(RUN_ALL_TESTS() != 0) ? 1 : 0;
}
