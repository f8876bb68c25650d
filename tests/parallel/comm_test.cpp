#include "bayesdyn/parallel/partition.hpp"
#include "support/support.hpp"

namespace bayesdyn::test {
namespace {

TEST(Partition, SharesTileTheRows) {
  for (const Index total : {Index{0}, Index{2}, Index{7}, Index{1} << 40}) {
    Index next = 0;
    for (Index part = 0; part < 5; ++part) {
      const RowRange share = even_share(total, part, 5);
      EXPECT_EQ(share.first, next);
      EXPECT_LE(share.count, total / 5 + 1);
      next = share.end();
    }
    EXPECT_EQ(next, total);
  }
}

TEST(CommMpi, GathersUnevenAndEmptyShares) {
  const RowRange mine = range_of(world(), world().rank());
  ComplexMatrix columns(2, mine.count);
  for (Index j = 0; j < mine.count; ++j) columns.col(j).setConstant(Complex(mine.first + j, 1));
  const ComplexMatrix all = world().gather_columns(columns);
  EXPECT_EQ(all.cols(), mine.total);
  for (Index j = 0; j < all.cols(); ++j) EXPECT_EQ(all(1, j), Complex(j, 1));
}

TEST(CommMpi, ExchangesColumns) {
  const int ranks = world().size();
  RealMatrix sent(1, ranks);
  for (int p = 0; p < ranks; ++p) sent(0, p) = 10 * world().rank() + p;
  const RealMatrix received = world().exchange_columns(sent, std::vector<Index>(ranks, 1));
  for (int p = 0; p < ranks; ++p) EXPECT_EQ(received(0, p), 10 * p + world().rank());
}

TEST(CommMpi, MergesEveryRankOnce) {
  const auto add = [](const RealMatrix& a, const RealMatrix& b) -> RealMatrix { return a + b; };
  const RealMatrix total =
      world().merge<double>(RealMatrix::Constant(2, 2, 1 << world().rank()), add);
  EXPECT_EQ(total(1, 1), (1 << world().size()) - 1);
}

TEST(CommMpi, OneRanksFailureReachesAll) {
  const auto fail_on_last = [] {
    if (world().rank() == world().size() - 1) throw InputError("row {} is bad", 7);
  };
  EXPECT_EQ(input_error_of([&] { all_or_throw(world(), fail_on_last); }), "row 7 is bad");
  EXPECT_EQ(all_or_throw(world(), [] { return 3; }), 3);
}

}  // namespace
}  // namespace bayesdyn::test
