#include "program/program.hpp"

namespace bayesdyn::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

#ifdef __SANITIZE_ADDRESS__
constexpr bool under_sanitizers = true;
#else
constexpr bool under_sanitizers = false;
#endif

class Cluster : public Program {
 protected:
  [[nodiscard]] bool exists(const std::string& name) const {
    return std::filesystem::exists(path(name));
  }
};

// So short a limit stops a fresh run at its first step.
constexpr const char* stop_at_once = " --time-limit 0.000001";

TEST_F(Cluster, ATimeLimitStopsAndResumingGivesTheSameFile) {
  succeed("simulate waves --rows 3000 --times 60 --modes 2 --gaps 0.3 -o w.npy");
  succeed("simulate sphere -o s.csv");
  for (const std::string command : {"fit w.npy --rank 4", "vmf w.npy",
                                    "lfm s.csv --system s_system.json --method neumann-em"}) {
    SCOPED_TRACE(command);
    succeed(command + " -o unbroken.nc", 2);
    EXPECT_FALSE(exists("unbroken.nc.checkpoint"));
    put("a.nc", "an earlier result");
    const Outcome stopped = run(command + " -o a.nc --resume" + stop_at_once, 2);
    EXPECT_EQ(stopped.status, 4);
    EXPECT_THAT(stopped.err, HasSubstr("stopped at the time limit"));
    EXPECT_EQ(text("a.nc"), "an earlier result");

    put("copy", text("a.nc.checkpoint"));
    EXPECT_THAT(run(command + " -o a.nc --resume", 2).err, HasSubstr("resuming from a.nc.check"));
    EXPECT_TRUE(text("a.nc") == text("unbroken.nc"));
    EXPECT_FALSE(exists("a.nc.checkpoint"));
    const auto other = succeed(command + " --resume --checkpoint copy --threads 2");
    EXPECT_NEAR(other["rmse"], succeed("summary a.nc")["rmse"], 1e-7);
  }
}

// A change to what a phase saves needs a new format.
TEST_F(Cluster, ACheckpointOfFormatOneRestartsFromTheInput) {
  std::filesystem::copy_file(STORED_RESULTS "/checkpoint_1.csv", path("w.csv"));
  std::filesystem::copy_file(STORED_RESULTS "/checkpoint_1", path("a.nc.checkpoint"));
  const Outcome resumed = run("fit w.csv -o a.nc --resume", 2);
  EXPECT_EQ(resumed.status, 0);
  EXPECT_THAT(resumed.err, HasSubstr("is from an earlier release, so the run restarts"));
  EXPECT_FALSE(exists("a.nc.checkpoint"));
  EXPECT_EQ(succeed("summary a.nc")["modes"], succeed("fit w.csv", 2)["modes"]);
}

TEST_F(Cluster, RefusesACheckpointOfOtherDataOrOptions) {
  succeed("simulate waves --rows 30 --gaps 0.1 -o w.npy");
  succeed("simulate waves --rows 30 --gaps 0.1 --noise 0.1000001 -o other.npy");
  ASSERT_EQ(run(std::string("fit w.npy --rank 6 -o a.nc") + stop_at_once).status, 4);
  const std::string resume = " -o a.nc --resume";
  expect_refusal("fit other.npy --rank 6" + resume, "a.nc.checkpoint belongs to other data", 2);
  expect_refusal("fit w.npy --rank 4" + resume, "--rank was 6, and now it is 4", 3);
  expect_refusal("fit w.npy --rank 6 --stable" + resume, "--stable was not given");
  expect_refusal("vmf w.npy" + resume, "belongs to fit");
  put("cut", text("a.nc.checkpoint").substr(0, 200));
  expect_refusal("fit w.npy --rank 6 --checkpoint cut" + resume, "cut is damaged", 2);

  expect_refusal("fit w.npy -o b.nc --checkpoint other.npy", "is not a checkpoint");
  expect_refusal("fit w.npy -o b.nc --checkpoint w.npy", "also an input");
  expect_refusal("fit w.npy -o b.nc --checkpoint ./b.nc", "both name");
  expect_refusal("fit w.npy --resume", "no name");
  for (const std::string time : {"soon", "5x", "1:", "1:2:3:4", "nan", "0"}) {
    expect_refusal("fit w.npy -o b.nc --time-limit " + time, "--time-limit");
  }

  std::filesystem::rename(path("w.npy"), path("moved.npy"));
  EXPECT_EQ(run("fit moved.npy --rank 6 --time-limit 1-00:00:00" + resume).status, 0);
}

TEST_F(Cluster, LittleMemoryChangesNoResult) {
  if (under_sanitizers) GTEST_SKIP() << "the sanitizers' own memory would count";
  // Column-major grids are dear to read in parts, and the results outgrow the limit too.
  succeed("simulate waves --grid 500x600 --times 24 --modes 2 --offset 1 -o w.npy");
  std::string bytes = text("w.npy");
  bytes.replace(bytes.find("False"), 5, "True ");
  bytes.replace(bytes.find("500, 600, 24"), 12, "24, 600, 500");
  put("w.npy", bytes);
  const std::string fit = "fit w.npy --time-axis 0 --rank 4 --scale";
  const auto free = succeed(fit + " -o free.nc", 2);
  const auto tight = succeed(fit + " -o tight.nc --memory 75M", 2);
  EXPECT_NEAR(tight["modes"][0]["amplitude"]["sd"], free["modes"][0]["amplitude"]["sd"], 1e-12);
  for (const char* name : {"mode_real", "mode_sd", "offset", "noise", "model/coefficients",
                           "model/scale", "observed_data/row"}) {
    EXPECT_LT(distance(array("tight.nc", name).values, array("free.nc", name).values), 1e-9)
        << name;
  }
}

TEST_F(Cluster, RefusesResultsAndForcesThatCannotFit) {
  if (under_sanitizers) GTEST_SKIP() << "the sanitizers' own memory would count";
  succeed("simulate waves --rows 500000 --times 20 --modes 4 -o tall.npy");
  expect_refusal("dmd tall.npy --rank 8 -o a.nc --memory 55M", "the spatial modes need about");
  expect_refusal("vmf tall.npy -o a.nc --memory 55M", "the spatial factors need about", 2);
  succeed("dmd tall.npy --rank 8 --memory 55M");
  succeed(
      "simulate waves --rows 40 --times 10000 --modes 8 --driven --random-shapes --gaps 0.1 -o "
      "long.npy");
  expect_refusal("fit long.npy --rank 16 -o a.nc --memory 130M", "which --max-rank limits", 2);
}

TEST_F(Cluster, StreamsGappyRowsThatExceedTheMemoryLimit) {
  if (under_sanitizers) GTEST_SKIP() << "the sanitizers' own memory would count";
  // The rows take 64 MB.
  succeed("simulate waves --rows 80000 --times 100 --modes 1 --gaps 0.3 -o w.npy");
  const std::string fit = "fit w.npy --rank 2 --forcing none -o a.nc --memory ";
  const auto get_frequency = [&](const std::string& limit, int ranks) {
    return succeed(fit + limit, ranks)["modes"][0]["frequency"];
  };
  const nlohmann::json expected = get_frequency("1G", 1);
  for (const int ranks : {1, 2}) {
    const nlohmann::json actual = get_frequency("64M", ranks);
    const double sd = expected["sd"];
    EXPECT_NEAR(actual["mean"], expected["mean"], 0.2 * sd);
    EXPECT_NEAR(actual["sd"], sd, 0.1 * sd);
  }
  expect_refusal(fit + "1M", "more ranks would still need", 2);
  expect_refusal(fit + "lots", "--memory takes a size");
}

TEST_F(Cluster, TakesThreadsFromSlurmUnlessTold) {
  succeed("simulate waves -o w.npy");
  const std::string slurm = "export SLURM_CPUS_PER_TASK=2";
  if (run("--version", 1, "[ $(nproc) -ge 2 ] || exit 9").status == 9) GTEST_SKIP() << "one core";
  EXPECT_THAT(run("dmd w.npy", 1, slurm).err, HasSubstr("2 BLAS threads"));
  EXPECT_THAT(run("dmd w.npy --threads 1", 1, slurm).err, Not(HasSubstr("threads")));
  EXPECT_THAT(run("dmd w.npy", 2, slurm + " SLURM_CPUS_ON_NODE=2").err, Not(HasSubstr("threads")));
  expect_refusal("dmd w.npy --threads 0", "--threads");
}

}  // namespace
}  // namespace bayesdyn::test
