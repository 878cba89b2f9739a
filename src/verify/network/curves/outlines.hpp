#pragma once

#include <cstddef>

#include <boost/container/static_vector.hpp>

#include "src/verify/network/curves.hpp"

// An activation `f` over one interval, reduced to the few points from which any `a f(z) - m z` can be bounded.
namespace nir::curves {

/// A point of the curve, or its limit at a jump.
struct Point {
  double z = 0;
  double value = 0;
};

/// A proved lower bound on `a f(z) - m z`, and a point where it is about reached.
struct Contact {
  double bound = 0;
  Point point;
};

/// A ReLU or a step, as the corners of its convex hull.
class Polygon {
 public:
  Polygon(const ElementCurve& curve, Interval z);

  /// False if the interval is too wide or too far out for `lowest`.
  bool is_usable() const { return usable_; }
  Point first() const { return corners_[0]; }
  Point last() const { return corners_[1]; }
  Interval values() const;
  Contact lowest(double a, double m) const;

 private:
  void add_jumps(const ElementCurve& curve, double after, int count);

  boost::container::static_vector<Point, 20> corners_;
  bool is_step_;
  bool usable_;
};

/// A smooth activation, as pieces on each of which it is convex or concave.
class Arcs {
 public:
  struct Sample {
    double z = 0;
    double value = 0;
    double slope = 0;
  };

  Arcs(const ElementCurve& curve, Interval z);

  bool is_usable() const { return usable_; }
  Point first() const { return {.z = arcs_.front().start.z, .value = arcs_.front().start.value}; }
  Point last() const { return {.z = arcs_.back().end.z, .value = arcs_.back().end.value}; }
  const Sample& middle() const { return middle_; }
  Interval values() const;
  Contact lowest(double a, double m) const;

 private:
  struct Arc {
    Sample start;
    Sample end;
  };

  Sample sample(double z, double towards) const;
  Sample flattest(const Arc& arc, double a, double m) const;
  double error_of(double computed) const;

  const ElementCurve& curve_;
  boost::container::static_vector<Arc, 6> arcs_;
  Sample middle_;
  bool usable_ = false;
};

}  // namespace nir::curves
