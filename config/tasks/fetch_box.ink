# In the MuJoCo world: bring a box to a spot, and never touch a wall.
inkling "2.0"
using Math
using Goal

type World {
    agent_x: number, agent_y: number, agent_vx: number, agent_vy: number,
    agent_yaw: number, agent_holding: number,
    box_x: number, box_y: number, box_vx: number, box_vy: number,
    target_x: number, target_y: number, wall_distance: number,
}
type Force number<-36, 0, 36>
type Move { force_x: Force, force_y: Force, torque: Force, grab: number<0, 1> }

# Offsets are easier to learn from than positions. An agent can grab only what it faces.
type View {
    place: number[2], speed: number[2], to_box: number[2], box_speed: number[2], box_to_target: number[2],
    box_bearing: number[2], holding: number, wall_distance: number,
}

function Look(w: World): View {
    var bearing = Math.ArcTan2(w.box_y - w.agent_y, w.box_x - w.agent_x) - w.agent_yaw
    return {
        place: [w.agent_x, w.agent_y],
        speed: [w.agent_vx, w.agent_vy],
        to_box: [w.box_x - w.agent_x, w.box_y - w.agent_y],
        box_speed: [w.box_vx, w.box_vy],
        box_to_target: [w.target_x - w.box_x, w.target_y - w.box_y],
        box_bearing: [Math.Cos(bearing), Math.Sin(bearing)],
        holding: w.agent_holding,
        wall_distance: w.wall_distance,
    }
}

graph (input: View): Move {
    concept Fetch(input): Move {
        curriculum {
            source simulator (action: Move, config: { target_distance: number }): World { }
            state Look
            goal (w: World) {
                reach `Get to the box`: [w.agent_x, w.agent_y] in Goal.Sphere([w.box_x, w.box_y], 0.55)
                reach `Deliver it`: [w.box_x, w.box_y] in Goal.Sphere([w.target_x, w.target_y], 0.4)
                avoid Walls: w.wall_distance in Goal.RangeBelow(0.01)
            }
            training { EpisodeIterationLimit: 120, TotalIterationLimit: 1500000, LessonAssessmentWindow: 100 }
            lesson Near { scenario { target_distance: number<0.6 .. 1> } }
            lesson Far { scenario { target_distance: number<0.6 .. 4> } }
        }
    }
}
