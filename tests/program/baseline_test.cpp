#include "program/program.hpp"

namespace bayesdyn::test {
namespace {

TEST_F(Program, BaselinesFillGapsOnAnyNumberOfRanks) {
  const std::string waves = "simulate waves --rows 6 --times 120 --modes 1 --noise 0.05";
  succeed(waves + " -o whole.csv");
  succeed(waves + " --gaps 0.2 -o gappy.csv");
  for (const std::string method : {"conventional --rank 2", "var"}) {
    const std::string command = "baseline gappy.csv -o filled.npy --method " + method;
    const double serial = succeed(command)["rmse"];
    EXPECT_NEAR(serial, 0.05, 0.02);
    EXPECT_NEAR(succeed(command, 3)["rmse"], serial, 0.002);
    EXPECT_LT(distance(values("filled.npy").transpose(), values("whole.csv")), 0.3);
    EXPECT_THAT(run(command).out, ::testing::HasSubstr("RMSE 0.0"));
  }
  expect_refusal("baseline gappy.csv --method var --rank 2", "--order");
  expect_refusal("baseline gappy.csv --rank 0 -o filled.npy", "rank must be", 2);
  expect_refusal("fit gappy.csv --per-time", "vmf prior");
}

}  // namespace
}  // namespace bayesdyn::test
