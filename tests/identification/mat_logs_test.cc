#include <matio.h>

#include "core/file.h"
#include "tests/identification/logs_fixture.h"

namespace rigloop::testing {
namespace {

class MatLogsTest : public LogsTest {
 protected:
  /// A variable of the given columns of (time, volts, angle).
  static matvar_t* Array(const char* name, const std::vector<int>& columns, bool in_rows = false) {
    Matrix all(kRows, 3);
    for (int k = 0; k < kRows; ++k) all.row(k) << k / 500.0, Volts(k), Angle(k);
    Matrix values = all(Eigen::indexing::all, columns);
    if (in_rows) values.transposeInPlace();
    std::array<size_t, 2> size{static_cast<size_t>(values.rows()),
                               static_cast<size_t>(values.cols())};
    return Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, size.data(), values.data(), 0);
  }

  void AddMatFile(mat_ft version, const std::vector<matvar_t*>& variables) {
    const std::string& path =
        request_.paths.emplace_back(folder_ / fmt::format("{}.mat", request_.paths.size()));
    mat_t* const file = Mat_CreateVer(path.c_str(), nullptr, version);
    for (matvar_t* const variable : variables) {
      Mat_VarWrite(file, variable, MAT_COMPRESSION_ZLIB);
      Mat_VarFree(variable);
    }
    Mat_Close(file);
  }

  static matvar_t* Vector(const char* name, Eigen::VectorXd values) {
    std::array<size_t, 2> size{static_cast<size_t>(values.size()), 1};
    return Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, size.data(), values.data(), 0);
  }
};

TEST_F(MatLogsTest, EachArrayGoesWithTheTimesOfItsLength) {
  const Eigen::VectorXd fine = Eigen::VectorXd::LinSpaced(2 * kRows, 0, 0.119);
  AddMatFile(MAT_FT_MAT5,
             {Vector("gains", Eigen::Vector3d(1, 2, 3)), Array("t", {0}), Array("volts", {1}),
              Array("angle", {2}), Vector("tout", fine), Vector("ramp", 10 * fine)});
  const std::vector<std::string> paths = request_.paths;
  ExpectTheRun(Read({}));
  EXPECT_THAT(notes_, IsEmpty());

  request_ = {.paths = paths, .inputs = {"volts"}, .outputs = {"ramp"}};
  const Record fast = Read({});
  EXPECT_EQ(fast.ports.sample_time_s, 0.001);
  EXPECT_NEAR(fast.u(0, 11), Volts(5), 1e-9);
  EXPECT_NEAR(fast.y(0, 11), 0.11, 1e-12);

  request_ = {.paths = paths, .inputs = {"volts"}, .outputs = {"gains"}, .time = "none"};
  EXPECT_THAT(Refusal({}), AllOf(HasSubstr("has 3 samples"), HasSubstr("has 60")));
}

// Each also holds a string, a datetime and a function handle, ahead of the arrays.
TEST_F(MatLogsTest, ObjectsBesideTheArraysAreSkipped) {
  for (const char* file : {"run_with_objects_v7.mat", "run_with_objects_v73.mat"}) {
    request_.paths = {DataFile(file)};
    ExpectTheRun(Read({}));
  }
}

TEST_F(MatLogsTest, MatFilesOfBothVersionsGiveTheSameRecord) {
  for (const mat_ft version : {MAT_FT_MAT5, MAT_FT_MAT73}) {
    request_ = {.inputs = {"volts"}, .outputs = {"angle"}};
    AddMatFile(version, {Array("angle", {2}), Array("t", {0}), Array("volts", {1}, true)});
    ExpectTheRun(Read({}));

    request_ = {.inputs = {"2"}, .outputs = {"hub_2"}};
    AddMatFile(version, {Array("motor", {0, 1})});
    AddMatFile(version, {Array("hub", {0, 2}, true)});
    ExpectTheRun(Read({}));

    request_ = {.inputs = {"run.values_1"}, .outputs = {"run.values_2"}};
    std::array<size_t, 2> one{1, 1};
    std::array fields{"time", "values"};
    matvar_t* const run = Mat_VarCreateStruct("run", 2, one.data(), fields.data(), fields.size());
    Mat_VarSetStructFieldByName(run, "time", 0, Array(nullptr, {0}));
    Mat_VarSetStructFieldByName(run, "values", 0, Array(nullptr, {1, 2}));
    AddMatFile(version, {run});
    ExpectTheRun(Read({}));
  }
}

TEST_F(MatLogsTest, ADamagedMatFileIsRefused) {
  request_ = {.inputs = {"2"}, .outputs = {"3"}};
  AddMatFile(MAT_FT_MAT5, {Array("run", {0, 1, 2})});
  const std::string whole = ReadFile(request_.paths[0]);
  for (const size_t kept : {size_t{0}, size_t{100}, whole.size() / 2, whole.size() - 30}) {
    request_.paths = {folder_.Write("cut.mat", whole.substr(0, kept))};
    EXPECT_THAT(Refusal({}), HasSubstr("cut.mat")) << kept;
  }
}

}  // namespace
}  // namespace rigloop::testing
