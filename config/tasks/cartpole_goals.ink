# Cart-pole by goals, from small tilts to large tilts and heavy poles.
inkling "2.0"
using Math
using Goal

const TrackEnd = 2.4
const FallenAt = 12 * Math.Pi / 180

type Cart { x: number, dx: number, tilt: number, dtilt: number }
type Shove { force: number<Left = -10, Right = 10> }
type Setup { tilt: number, pole_mass: number }

simulator CartPole(action: Shove, config: Setup): Cart { }

graph (input: Cart): Shove {
    concept Balance(input): Shove {
        curriculum {
            source CartPole
            goal (cart: Cart) {
                avoid Falling: Math.Abs(cart.tilt) in Goal.RangeAbove(FallenAt)
                avoid `Leaving the track`: Math.Abs(cart.x) in Goal.RangeAbove(TrackEnd)
                drive `To the middle`: cart.x in Goal.Range(-0.5, 0.5)
            }
            training { EpisodeIterationLimit: 300, TotalIterationLimit: 400000 }
            lesson Upright { scenario { tilt: number<-0.03 .. 0.03>, pole_mass: 0.1 } }
            lesson Leaning { scenario { tilt: number<-0.12 .. 0.12>, pole_mass: number<0.1 .. 0.4> } }
        }
    }
}
