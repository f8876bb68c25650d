#include <sys/stat.h>

#include "program/program.hpp"

namespace bayesdyn::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class CommandLine : public Program {
 protected:
  void SetUp() override { succeed("simulate waves --rows 12 --times 40 --modes 1 -o waves.npy"); }
};

TEST_F(CommandLine, EveryCommandHasHelpWithAnExample) {
  const Outcome overview = run("--help");
  EXPECT_EQ(overview.status, 0);
  for (const std::string name :
       {"fit", "predict", "summary", "report", "lfm", "dmd", "vmf", "baseline", "simulate"}) {
    EXPECT_THAT(overview.out, HasSubstr("\n  " + name + " "));
    const Outcome help = run(name + " --help");
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out.substr(help.out.find("\nExample")), HasSubstr("bayesdyn " + name));
  }
  EXPECT_THAT(run("--version", 2).out, ::testing::MatchesRegex("bayesdyn [0-9.]+\n"));
}

TEST_F(CommandLine, RefusesBadOptions) {
  expect_refusal("", "no command");
  expect_refusal("fitt waves.npy", "no command 'fitt'");
  expect_refusal("fit -o a.nc", "no input");
  expect_refusal("fit waves.npy -o a.nc --ran 2", "--ran", 3);
  expect_refusal("fit waves.npy -o a.nc --rank two", "--rank");
  expect_refusal("fit waves.npy -o a.nc --rank -1", "rank", 2);
  expect_refusal("fit waves.npy -o a.nc --prior flat", "--prior takes centred or vmf");
  expect_refusal("fit waves.npy -o a.nc --seed -1", "--seed");
  expect_refusal("fit waves.npy -o a.nc --keep-channels 12", "no channel '12'");
  expect_refusal("dmd waves.npy --method best", "--method");
  expect_refusal("vmf absent.npy --tolerance 0", "--tolerance");
  expect_refusal("dmd waves.npy --snapshots 3", "--snapshots takes");
  expect_refusal("dmd waves.npy --decimal dot", "--decimal takes point or comma");
  expect_refusal("simulate nlse --rows 5 -o a.npy", "does not take --rows");
  expect_refusal("simulate waves --grid 4x -o a.npy", "--grid");
  expect_refusal("simulate waves --jitter 0.5 -o a.npy", "uneven times");
  expect_refusal("summary waves.npy", "not a result");
}

TEST_F(CommandLine, RefusesBadInputOnAnyRankCount) {
  put("ragged.csv", "a,b\n1,2\n3,4,5\n6,7\n");
  put("words.csv", "a,b\n1,2\n3,four\n6,7\n8,9\n");
  put("infinite.csv", "a,b\n1,2\n3,inf\n6,7\n8,9\n");
  put("unseen.csv", "a,b\nnan,nan\nnan,nan\nnan,nan\nnan,nan\n");
  put("cut.npy", text("waves.npy").substr(0, 1000));
  put("old.nc", "an earlier result");
  for (const int ranks : {1, 3}) {
    expect_refusal("fit absent.npy -o old.nc", "absent.npy", ranks);
    expect_refusal("fit ragged.csv -o old.nc", "line 3", ranks);
    expect_refusal("fit words.csv -o old.nc", "four", ranks);
    expect_refusal("fit infinite.csv -o old.nc", "infinit", ranks);
    expect_refusal("fit unseen.csv -o old.nc", "observed", ranks);
    expect_refusal("fit cut.npy -o old.nc", "cut.npy", ranks);
  }
}

TEST_F(CommandLine, RefusesOutputsThatItCannotOrMustNotWrite) {
  succeed("simulate waves --rows 12 --times 40 -o waves.nc");
  std::filesystem::create_symlink("waves.nc", path("link.nc"));
  std::filesystem::create_directory(path("folder.nc"));
  ASSERT_EQ(mkfifo(path("pipe.nc").c_str(), 0600), 0);
  // The input is absent, so these come before any reading.
  expect_refusal("fit absent.npy -o nowhere/a.nc", "folder does not exist", 2);
  expect_refusal("fit absent.npy -o folder.nc", "it is a folder");
  expect_refusal("fit absent.npy -o pipe.nc", "not a regular file");
  expect_refusal("fit absent.npy -o a.csv", "should end in .nc");
  expect_refusal("fit waves.nc -o ./waves.nc", "also an input", 3);
  expect_refusal("fit waves.nc -o link.nc", "also an input");
  expect_refusal("fit waves.npy --weights waves.nc:data -o waves.nc", "also an input");
  expect_refusal("simulate waves -o a.xlsx", ".nc, .csv, .npy or .pvd");
  expect_refusal("simulate waves --rows 1000000000000 --times 1000 -o a.npy", "GB free");
}

TEST_F(CommandLine, LeavesNothingBehindWhenAWriteFails) {
  const std::string small_files = "ulimit -f 24000";
  for (const std::string name : {"big.npy", "big.csv", "big.nc"}) {
    expect_refusal("simulate waves --rows 40000 -o " + name,
                   "cannot write " + name + ": File too large", 1, small_files);
  }
  expect_refusal("simulate waves --rows 40000 -o big.npy", "cannot write big.npy", 2, small_files);
}

TEST_F(CommandLine, TakesOptionsFromAFileUnlessTheLineOverridesThem) {
  put("fit.cfg",
      "\xEF\xBB\xBF# Saved on Windows\r\nrank = 2\r\ndt = 0.5\r\nseed = 7\r\nstable = true\r\n");
  const auto first = succeed("fit waves.npy --config fit.cfg --seed 9 -o first.nc");
  EXPECT_EQ(first["seed"], 9);
  EXPECT_EQ(first["data"]["step"], 0.5);

  put("again.cfg", run("summary first.nc --options").out);
  EXPECT_THAT(text("again.cfg"), HasSubstr("stable = true"));
  succeed("fit --config again.cfg -o again.nc");
  EXPECT_TRUE(text("again.nc") == text("first.nc"));

  put("bad.cfg", "rnak = 2\n");
  expect_refusal("fit waves.npy --config bad.cfg", "rnak", 2);
}

TEST_F(CommandLine, WritesAnUnconvergedFitAndSaysSo) {
  const Outcome outcome = run("fit waves.npy --rank 2 --draws 20 -o short.nc", 2);
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("NOT CONVERGED"));
  EXPECT_EQ(array("short.nc", "posterior/frequency").shape, (std::vector<Index>{4, 20, 1}));
  EXPECT_THAT(run("predict short.nc -o out.nc").err, HasSubstr("had not converged"));
}

TEST_F(CommandLine, PrintsAResultAgain) {
  for (const std::string command : {"fit", "dmd", "vmf"}) {
    const Outcome first = run(command + " waves.npy -o result.nc");
    const Outcome again = run("summary result.nc");
    EXPECT_THAT(again.out, HasSubstr("Rank 2"));
    EXPECT_THAT(first.out, StartsWith(again.out));
    EXPECT_THAT(again.out, Not(HasSubstr("Took")));
  }
  expect_refusal("predict result.nc -o a.nc", "result of vmf");
}

}  // namespace
}  // namespace bayesdyn::test
